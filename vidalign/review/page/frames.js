// The pictures and faces of the frames around the one that is shown.
import { ask, askPicture } from "./server.js";

export const NEAR = 8; // rows each way that are kept ready

export class Frames {
  #pictures = new Map();
  #faces = new Map();

  constructor(name) {
    this.name = name;
  }

  // A frame whose picture cannot be had has a `problem` instead.
  async get(row, shrink, backwards = false) {
    const video = this.name;
    if (!(this.#pictures.get(row)?.shrink <= shrink)) {
      const picture = askPicture("picture", { video, row, shrink, backwards: Number(backwards) });
      this.#pictures.set(row, { shrink, picture });
    }
    if (!this.#faces.has(row)) this.#faces.set(row, ask("faces", { video, row }));
    const [picture, faces] = await Promise.allSettled([this.#pictures.get(row).picture, this.#faces.get(row)]);
    if (picture.reason) this.#pictures.delete(row);
    if (faces.reason) this.#faces.delete(row);
    return {
      row,
      picture: picture.value,
      faces: faces.value ?? [],
      problem: (picture.reason ?? faces.reason)?.message,
    };
  }

  forgetFaces() {
    this.#faces.clear();
  }

  keepAround(centre) {
    const isFar = (row) => Math.abs(row - centre) > NEAR + 2;
    for (const [row, { picture }] of this.#pictures) {
      if (!isFar(row)) continue;
      this.#pictures.delete(row);
      picture.then(
        (bitmap) => bitmap.close(),
        () => {},
      );
    }
    for (const row of this.#faces.keys()) if (isFar(row)) this.#faces.delete(row);
  }
}
