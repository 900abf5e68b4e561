// Talking to the server. Every failure is an Error whose message a user can act on.

const BUSY = 503;
const UNREACHABLE = "The server does not answer. Check that lowtone serve is still running.";

async function request(path, options) {
  for (;;) {
    const response = await fetch(path, options).catch(() => {
      throw new Error(UNREACHABLE);
    });
    if (response.ok) return response;
    if (response.status !== BUSY) {
      const fallback = { detail: "The server failed. Its terminal says why." };
      throw new Error((await response.json().catch(() => fallback)).detail);
    }
    const seconds = Number(response.headers.get("Retry-After"));
    await new Promise((resume) => setTimeout(resume, 1000 * seconds));
  }
}

export const fetchModel = async () => (await request("api/model")).json();

export async function fetchScore(file, { upload_bytes }) {
  if (file.size > upload_bytes) {
    throw new Error(`It is larger than the limit of ${upload_bytes / 1e6} MB.`);
  }
  // To fetch, an unreadable file looks like a server that is down.
  await file.stream().getReader().read().catch(() => {
    throw new Error("It cannot be read. If it is a folder, add the files inside it.");
  });
  const query = new URLSearchParams({ name: file.name, details: true });
  return (await request(`api/predict?${query}`, { method: "POST", body: file })).json();
}

export async function fetchCsv(answers) {
  const body = JSON.stringify(answers.map(({ timeline, ...row }) => row));
  return (await request("api/csv", { method: "POST", body })).blob();
}
