// Plays the open video. The clock leads: where pictures come too slowly, some are left out.
import { frames, goTo, lastRow, rowAt, show } from "./player.js";
import { askSamples } from "./server.js";
import { on, set, state } from "./state.js";

const RATE = 48000;
const CHANNELS = 2;
const AHEAD = 3; // frames that are asked for before their time
const MOST_LATE = 0.5; // seconds, past which the clock waits for the pictures
const LONGEST_PAUSE = 10; // seconds; a longer one between two frames is left out
const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
let audio;
let running = null;

// The video's time, with its sound.
class Clock {
  #sources = new Set();

  async start(video, time) {
    const first = video.has_audio && (await secondOfSound(video, Math.floor(time)));
    const latency = first ? audio.baseLatency + (audio.outputLatency ?? 0) : 0;
    this.origin = performance.now() / 1000 + latency - time;
    if (first) this.#sound(video, first, time);
  }

  get now() {
    return performance.now() / 1000 - this.origin;
  }

  stop() {
    this.stopped = true;
    for (const source of this.#sources) source.stop();
  }

  async #sound(video, buffer, time) {
    const origin = audio.currentTime - time;
    for (let second = Math.floor(time); buffer && !this.stopped; second++) {
      const source = new AudioBufferSourceNode(audio, { buffer });
      const late = audio.currentTime - origin - second;
      source.connect(audio.destination);
      source.start(Math.max(audio.currentTime, origin + second), Math.max(0, late));
      source.onended = () => this.#sources.delete(source);
      this.#sources.add(source);
      await sleep(second - 1 - this.now);
      buffer = !this.stopped && (await secondOfSound(video, second + 1));
    }
  }
}

// Null where there is none. What is wrong with the file shows on the stage.
async function secondOfSound(video, second) {
  const samples = second < video.times.at(-1) && (await askSamples({ video: video.name, second }).catch(() => null));
  if (!samples) return null;
  const buffer = new AudioBuffer({ length: RATE, sampleRate: RATE, numberOfChannels: CHANNELS });
  for (let channel = 0; channel < CHANNELS; channel++) {
    const values = buffer.getChannelData(channel);
    for (let index = 0; index < RATE; index++) values[index] = samples[CHANNELS * index + channel] / 32768;
  }
  return buffer;
}

export async function playOrPause() {
  if (state.playing) return goTo(state.shown.row);
  await goTo(state.row === lastRow() ? 0 : state.row);
  if (!state.shown) return;
  if (state.video.has_audio) (audio ??= new AudioContext({ sampleRate: RATE })).resume();
  set({ playing: true });
  while (await playOn());
}

// Plays from the shown frame, and gives true if the clock must be set again.
async function playOn() {
  running?.stop();
  const clock = (running = new Clock());
  const { times } = state.video;
  await clock.start(state.video, times[state.row]);
  while (!clock.stopped && state.row < lastRow()) {
    const row = Math.max(state.row + 1, rowAt(clock.now));
    const isOnTime = row === state.row + 1;
    const frame = await frames.get(row, state.shrink);
    if (clock.stopped) break;
    for (let next = row + 1; isOnTime && next <= Math.min(lastRow(), row + AHEAD); next++)
      frames.get(next, state.shrink);
    const wait = times[row] - clock.now;
    if (wait < LONGEST_PAUSE) await sleep(wait);
    if (clock.stopped) break;
    state.row = row;
    show(frame);
    if (wait < -MOST_LATE || wait >= LONGEST_PAUSE) return true;
  }
  if (!clock.stopped) goTo(state.row);
  return false;
}

on("state video", () => state.playing || running?.stop());
