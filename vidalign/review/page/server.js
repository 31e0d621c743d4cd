// Requests to the server. Addresses are relative, so each carries the token. An error's message is for the user.
async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("vidalign review is no longer running. Every change up to the last “Saved” is in the result.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const query = (question, values) => request(`${question}?${new URLSearchParams(values)}`);

export const ask = async (question, values = {}) => (await query(question, values)).json();
export const askPicture = async (question, values) => createImageBitmap(await (await query(question, values)).blob());
export const askSamples = async (values) => new Int16Array(await (await query("sound", values)).arrayBuffer());
export const post = async (change, values = {}) =>
  (await request(change, { method: "POST", body: JSON.stringify(values) })).json();
