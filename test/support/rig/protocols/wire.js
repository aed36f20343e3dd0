// A protocol says which paths are its own, which tools a request offers and which tool results it carries, and how to
// reply with a call ({id, name, args}) or with {text}.

export function sendJson(response, value) {
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(value));
}

export function sendEvents(response, events, { named = false, done = false } = {}) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of events)
    response.write(`${named ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
  response.end(done ? 'data: [DONE]\n\n' : undefined);
}

export function textOf(content) {
  if (typeof content === 'string') return content;
  return Array.isArray(content)
    ? content.map((part) => part.text ?? JSON.stringify(part)).join('\n')
    : JSON.stringify(content);
}

/** Arguments given as a string go out as they are, so that a test can send malformed ones. */
export const argumentText = (args) => (typeof args === 'string' ? args : JSON.stringify(args));
