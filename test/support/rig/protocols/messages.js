import { argumentText, sendEvents, sendJson, textOf } from './wire.js';

/** Anthropic's Messages API. */
export const messages = {
  matches: (path) => path.endsWith('/messages'),
  tools: (body) => (body.tools ?? []).map((tool) => tool.name),
  results: (body) =>
    body.messages
      .flatMap((message) => message.content)
      .filter((part) => part?.type === 'tool_result')
      .map((part) => textOf(part.content)),
  reply(response, { body }, { id, name, args, text }) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: body.model, content: [], usage };
    const stop_reason = name ? 'tool_use' : 'end_turn';
    const block = name ? { type: 'tool_use', id: `toolu_${id}`, name, input: {} } : { type: 'text', text: '' };
    if (!body.stream) {
      return sendJson(response, {
        ...message,
        stop_reason,
        content: [{ ...block, ...(name ? { input: args } : { text }) }],
      });
    }
    const delta = name ? { type: 'input_json_delta', partial_json: argumentText(args) } : { type: 'text_delta', text };
    const events = [
      { type: 'message_start', message },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason }, usage },
      { type: 'message_stop' },
    ];
    sendEvents(response, events, { named: true });
  },
};
