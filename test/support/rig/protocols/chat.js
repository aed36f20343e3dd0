import { argumentText, sendEvents, sendJson, textOf } from './wire.js';

/** OpenAI's Chat Completions API. */
export const chat = {
  matches: (path) => path.endsWith('/chat/completions'),
  tools: (body) => (body.tools ?? []).map((tool) => tool.function.name),
  results: (body) =>
    body.messages.filter((message) => message.role === 'tool').map((message) => textOf(message.content)),
  reply(response, { body }, { id, name, args, text }) {
    const call = { index: 0, id: `call_${id}`, type: 'function', function: { name, arguments: argumentText(args) } };
    const message = { role: 'assistant', ...(name ? { tool_calls: [call] } : { content: text }) };
    const finish_reason = name ? 'tool_calls' : 'stop';
    const head = { id: `chat_${id}`, created: 1, model: body.model };
    const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };
    if (!body.stream) return sendJson(response, { ...head, usage, choices: [{ index: 0, message, finish_reason }] });
    const events = [
      { ...head, choices: [{ index: 0, delta: message }] },
      { ...head, usage, choices: [{ index: 0, delta: {}, finish_reason }] },
    ];
    sendEvents(response, events, { done: true });
  },
};
