import { sendEvents, sendJson, textOf } from './wire.js';

/** Google's Gemini API. */
export const generateContent = {
  matches: (path) => /generateContent$/i.test(path),
  tools: (body) => (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []).map((tool) => tool.name),
  results: (body) =>
    body.contents
      .flatMap((content) => content.parts)
      .flatMap((part) => part.functionResponse?.response ?? [])
      .map((result) => textOf(result.output ?? result)),
  reply(response, { path }, { name, args, text }) {
    const part = name ? { functionCall: { name, args } } : { text };
    const answer = {
      candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }],
      usageMetadata: { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 },
    };
    return path.includes('stream') ? sendEvents(response, [answer]) : sendJson(response, answer);
  },
};
