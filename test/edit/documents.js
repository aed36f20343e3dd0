// Generates configs as people type them. Each has a table `servers`, spelled one of many ways or left out, and a table
// `user` with a string `name` and a list `args`. Every value and comment holds the word "private".
import fc from 'fast-check';

export const documents = (format) =>
  fc.noBias(fc.array(fc.nat(9999), { minLength: 97, maxLength: 97 })).map((numbers) => {
    let drawn = 0;
    const draw = () => numbers[drawn++ % numbers.length];
    const pick = (...options) => options[draw() % options.length];
    const some = (make, counts = [0, 1, 2, 3]) => Array.from({ length: pick(...counts) }, (_, index) => make(index));
    const shuffle = (items) =>
      items
        .map((item) => [draw(), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item);
    const text = { json, jsonc: json, toml, yaml }[format]({ pick, some, shuffle }, format === 'jsonc');
    const ended = pick('', '', '\uFEFF') + text + pick('\n', '\n', '', '\n\n');
    return pick(ended, ended, ended.replaceAll('\n', '\r\n'));
  });

function json({ pick, some, shuffle }, lenient) {
  const unit = pick('  ', '    ', '\t');
  const comment = () =>
    lenient ? pick('', '', '', ' // private, }\n', ' /* private ] */', '\n/* private\n# */\n') : '';
  const string = () =>
    pick('"private"', '"private\\u00E9\\/\\n"', '"private é // \\" \\\\"', '"private\\ud83d\\ude00"');
  const brackets = (open, close, items, depth) => {
    const [lead, end] = pick([`\n${unit.repeat(depth + 1)}`, `\n${unit.repeat(depth)}`], [' ', ' '], ['', '']);
    const comma = (index) =>
      index < items.length - 1 || (lenient && pick(true, false)) ? pick(',', ',', ' ,', '\n,') : '';
    const body = items.map((item, index) => lead + item + pick('', '', comment()) + comma(index) + comment());
    return open + comment() + body.join('') + end + close;
  };
  const table = (pairs, depth) =>
    brackets(
      '{',
      '}',
      pairs.map(([key, value]) => `"${key}"${pick(': ', ':', ' : ')}${value}`),
      depth,
    );
  const scalar = () => pick(string(), '9007199254740993', '1.0e3', 'true', 'null');
  const servers = () =>
    pick(
      'null',
      ...[1, 2, 3].map(() =>
        table(
          some((i) => [pick(`own${i}`, '__proto__'), table([['k', scalar()]], 2)]),
          1,
        ),
      ),
    );
  const user = table(
    shuffle([
      ['name', string()],
      ['args', brackets('[', ']', some(string), 2)],
    ]),
    1,
  );
  const pairs = [
    ['user', user],
    ...some(() => ['servers', servers()], [0, 1, 1, 1, 2]),
    ...some((i) => [`k${i}`, scalar()]),
  ];
  return comment() + table(shuffle(pairs), 0) + comment();
}

function toml({ pick, some, shuffle }) {
  const comment = () => pick('', '', ' # private, ]', '  ', '\n# private', '\n', '\n\n# private');
  const string = () =>
    pick(
      '"private"',
      "'private\\'",
      '"private\\u00e9\\t#"',
      '"""\nprivate\n[x]\\\n  y"""',
      "'''private\n'''",
      '"\\U0001F600private"',
    );
  const scalar = () => pick(string(), '9007199254740993', '0xFF', '1_000', 'nan', '1979-05-27T07:32:00Z', 'true');
  const list = () => {
    const gap = pick(
      () => '',
      () => ' ',
      () => `${comment()}\n  `,
    );
    const items = some(string);
    return `[${gap()}${items.map((item, i) => item + (i < items.length - 1 ? ',' : pick('', ',')) + gap()).join('')}]`;
  };
  const line = (text) => pick('', '', '  ', '\t') + text + comment();
  const [top, sections] = [
    some((i) => line(`k${i} = ${scalar()}`)),
    some(() => `[[runs]]\n${line(`k=${scalar()}`)}`, [0, 1, 2]),
  ];
  const place = (name, pairs) =>
    pick(
      () => top.push(line(`${name} = {${pick('', ' ')}${pairs.join(', ')}${pick('', ' ')}}`)),
      () => top.push(...pairs.map((pair) => line(`${name}.${pair}`))),
      () => sections.push([line(pick(`[${name}]`, `[ "${name}" ]`)), ...pairs.map(line)].join('\n')),
    )();
  place('user', shuffle([`name = ${string()}`, `args=${list()}`]));
  pick(
    () =>
      place(
        'servers',
        some((i) => pick(`own${i}.k = ${scalar()}`, `'own${i}' = { k = ${scalar()} }`)),
      ),
    () => sections.push(...some((i) => `${line(`[servers.own${i}${pick('', '.env')}]`)}\n${line(`k = ${scalar()}`)}`)),
  )();
  return [...some(() => '# private', [0, 1]), ...shuffle(top), ...shuffle(sections)].join('\n');
}

function yaml({ pick, some, shuffle }) {
  const unit = pick('  ', '    ');
  const comment = () => pick('', '', '', ' # private: x', '  ', '\n# private', '\n');
  const inline = () => pick('private', "'private''s'", '"private\\u00e9\\n #"', 'private é');
  const string = (indent) =>
    pick(
      inline() + comment(),
      inline() + comment(),
      `private\n${indent}  folded`,
      `${pick('|', '>', '|-', '>-')}\n${indent}  private\n${indent}  # text`,
    );
  const scalar = (indent) => pick(string(indent), 'yes', '0o17', '9007199254740993', '2001-12-14', '~', '');
  const flow = (open, close, items, indent) => {
    const gap = pick(
      () => '',
      () => ' ',
      () => `${pick('', ' # private')}\n${indent}${unit}`,
    );
    const body = items.map((item, i) => item + (i < items.length - 1 ? ', ' : pick('', ',')) + gap());
    return ` ${open}${gap()}${body.join('')}${close}${comment()}`;
  };
  const block = (lines, indent) => comment() + lines.map((line) => `\n${indent}${line}`).join('');
  const dashIndent = pick(unit, unit + unit);
  const args = pick(
    flow('[', ']', some(inline), unit),
    block(
      some(() => `- ${string(dashIndent)}`, [1, 2, 3]),
      dashIndent,
    ),
  );
  const user = pick(
    block(shuffle([`name: ${string(unit)}`, `args:${args}`]), unit),
    flow('{', '}', [`name: ${inline()}`, `args: [${some(inline).join(', ')}]`], ''),
  );
  const servers = () =>
    pick('', '', ' &unused') +
    pick(
      pick('', ' ~', ' null') + comment(),
      flow(
        '{',
        '}',
        some((i) => pick(`own${i}: {k: ${inline()}}`, `"own${i}": `)),
        '',
      ),
      block(
        some((i) => `${pick(`own${i}`, '__proto__')}:\n${unit}${unit}k: ${scalar(unit + unit)}`, [1, 2]),
        unit,
      ),
      block([`own: ${scalar(unit)}`], unit),
    );
  const pairs = [
    `user:${user}`,
    ...some(() => `${pick('servers', '"servers"')}:${servers()}`, [0, 1, 1, 1, 2]),
    ...some((i) => `k${i}: ${scalar('')}`),
    ...some(() => 'base: &base {k: private}\nmerged:\n  <<: *base', [0, 1]),
  ];
  return pick('', '---\n', '# private\n') + shuffle(pairs).join('\n') + pick('', '', '\n...');
}
