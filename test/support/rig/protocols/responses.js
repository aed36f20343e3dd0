import { argumentText, sendEvents, textOf } from './wire.js';

/** OpenAI's Responses API. A tool inside a namespace is named `<namespace>.<tool>` here. */
export const responses = {
  matches: (path) => path.endsWith('/responses'),
  tools: (body) =>
    (body.tools ?? []).flatMap(
      (tool) => tool.tools?.map((inner) => `${tool.name}.${inner.name}`) ?? tool.name ?? tool.type,
    ),
  results: (body) =>
    body.input.filter((item) => item.type === 'function_call_output').map((item) => textOf(item.output)),
  reply(response, _request, { id, name: fullName, args, text }) {
    const [name, namespace] = fullName?.split('.').reverse() ?? [];
    const item = name
      ? { type: 'function_call', id: `fc_${id}`, call_id: `call_${id}`, name, namespace, arguments: argumentText(args) }
      : { type: 'message', id: `msg_${id}`, role: 'assistant', content: [{ type: 'output_text', text }] };
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    const events = [
      { type: 'response.created', response: { id: `resp_${id}` } },
      { type: 'response.output_item.done', output_index: 0, item },
      { type: 'response.completed', response: { id: `resp_${id}`, usage } },
    ];
    sendEvents(response, events, { named: true });
  },
};
