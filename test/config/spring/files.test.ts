import assert from 'node:assert/strict';
import { refusal, writeFiles } from '../helpers';
import { readFiles, readPaths, readProperties, readYaml } from './helpers';

describe("Spring's file formats", () => {
  it("puts a client's key over the global one, and a later file over an earlier", () => {
    const { keys } = readFiles({
      'a.yml': 'stock.ribbon: { ReadTimeout: 1, MaxAutoRetries: 1, listOfServers: [a:1, b:1] }',
      'b.properties': [
        'ribbon.ReadTimeout=2',
        'ribbon.connect-timeout 2',
        'STOCK.RIBBON.MAX_AUTO_RETRIES=2',
        'stock.ribbon.list-of-servers[0]=c:1',
        'cart.ribbon.ReadTimeot=9',
      ].join('\n'),
    });
    const expected = {
      readTimeout: 1,
      connectTimeout: 2,
      maxAutoRetries: 2,
      listOfServers: ['c:1'],
    };
    assert.deepEqual(keys, { rule: 'RoundRobinRule', ...expected });
  });

  it('keeps apart clients whose names differ only by a hyphen', () => {
    const text = 'a-b.ribbon.ReadTimeout=1\nab.ribbon.ReadTimeout=2\nx.y-z.ribbon.ReadTimeout=3';
    const timeouts = ['a-b', 'AB', 'x.yZ'].map(
      (client) => readProperties(text, { client }).keys.readTimeout,
    );
    assert.deepEqual(timeouts, [1, 2, 3]);
  });

  it('reads anchors, merges, block text and YAML 1.1 booleans', () => {
    const { keys } = readYaml(`
version: @project.version@
base: &base { ReadTimeout: 1_000, MaxAutoRetries: 1 }
eureka.instance.metadataMap: { zone: no }
"[stock]":
  ribbon:
    MaxAutoRetries: 2
    <<: *base
    ConnectTimeout: ~
    OkToRetryOnAllOperations: yes
    listOfServers: |
      a:1
      b:2,
`);
    assert.deepEqual(keys, {
      rule: 'RoundRobinRule',
      listOfServers: ['a:1', 'b:2'],
      zone: 'no',
      readTimeout: 1000,
      maxAutoRetries: 2,
      okToRetryOnAllOperations: true,
    });
  });

  it('reads escapes, continued lines and Latin-1 comments in .properties', () => {
    const text =
      '! caf\xe9\r\nribbon.listOfServers=\\ \r\n  a\\:1,\\\r\n  b:2\r\n@zone=z\\u00fcrich';
    const { keys } = readProperties(Buffer.from(text, 'latin1'));
    assert.deepEqual([keys.listOfServers, keys.zone], [['a:1', 'b:2'], 'zürich']);
  });

  it('reads joined files, a comment right after a quote, and "ribbon" inside a name', () => {
    const text = 'a: "b"#c\n---\n\uFEFFmy.ribbon.app.ribbon.ReadTimeout: 4';
    assert.equal(readYaml(text, { client: 'my.ribbon.app' }).keys.readTimeout, 4);
  });

  it('names the position and cause of a file that cannot be read', () => {
    const cases: [() => unknown, RegExp][] = [
      [() => readYaml('ribbon:\n\tReadTimeout: 1'), /app\.yml:2:1: not valid YAML: Tabs/],
      [() => readYaml('ribbon: {}\nribbon: {}'), /app\.yml:2:1: "ribbon" stands twice/],
      [() => readYaml('ribbon.ReadTimeout=5'), /app\.yml: .*space after the colon/],
      [() => readYaml('ribbon:\n  ReadTimeout： 5'), /app\.yml:1:1: .*a plain :/],
      [() => readYaml('ribbon:\n\u00a0\u00a0ReadTimeout: 5'), /app\.yml:2:1: .*no-break/],
      [
        () => readYaml('stock:\n  ribbon:\n  ReadTimeout: 5'),
        /app\.yml:3:3: .*did you mean stock\.ribbon\.ReadTimeout\?/,
      ],
      [() => readYaml('a: *b'), /app\.yml:1:4: an alias with no anchor/],
      [() => readYaml('ribbon:\n  ReadTimeout:5'), /app\.yml:1:1: .*space after the colon/],
      [() => readYaml(Buffer.from('\uFEFFribbon: {}', 'utf16le')), /UTF-16/],
      [() => readProperties(Buffer.from('ribbon.rule=\xe9', 'latin1')), /:1: .*not UTF-8/],
      [
        () => readProperties('\nribbon.ReadTimeout=5 # ms'),
        /:2: .*comment needs a line of its own/,
      ],
      [() => readFiles({ 'app.xml': '' }), /expected a \.yml, \.yaml or \.properties file/],
      [() => readPaths(['missing.yml']), /^missing\.yml: cannot read: no such file/],
    ];
    for (const [read, problem] of cases) assert.match(refusal(read), problem);
  });

  it('refuses files past the stated bounds', () => {
    const laughs = Array.from(
      { length: 20 },
      (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`,
    );
    assert.match(
      refusal(() => readYaml(`a0: &a0 x\n${laughs.join('\n')}`)),
      /expands to more/,
    );
    assert.match(
      refusal(() => readYaml('a: &a { b: *a }')),
      /refers to itself/,
    );
    assert.match(
      refusal(() => readYaml('a: &a { <<: *a }')),
      /refers to itself/,
    );
    assert.match(
      refusal(() => readYaml('['.repeat(20_000))),
      /32 levels/,
    );
    assert.match(
      refusal(() => readYaml('---\n'.repeat(1001))),
      /more than 1000 documents/,
    );
    assert.match(
      refusal(() => readYaml('#'.repeat(2 ** 20 + 1))),
      /larger than 1 MiB/,
    );
  });
});

describe('placeholders', () => {
  const timeoutOf = (value: string, env = {}) =>
    readProperties(
      `ribbon.ReadTimeout=${value}\nmy.baseMs=7\nwhich=my\nloop=\${loop}\nunused=\${NOPE}`,
      { env },
    ).keys.readTimeout;

  it('come from the environment, then the files, then the default', () => {
    assert.equal(timeoutOf('${my.base-ms:1}'), 7);
    assert.equal(timeoutOf('${my.base-ms:1}', { MY_BASEMS: '8' }), 8);
    assert.equal(timeoutOf('${A:${B:1}}${${which}.baseMs}'), 17);
    assert.equal(timeoutOf('${A:${NOPE}}', { A: '3' }), 3);
    assert.equal(timeoutOf('${toString:}'), undefined);
  });

  it('in capitals do not stand for a key in small letters', () => {
    const text = 'port: 8\ntimeout: ${TIMEOUT:5}\nribbon.ReadTimeout: ${timeout}${PORT:1}';
    assert.equal(readYaml(text).keys.readTimeout, 51);
    assert.equal(readYaml(text, { env: { PORT: '2' } }).keys.readTimeout, 52);
  });

  it('may name their own key, an item of a list, or a variable in small letters', () => {
    assert.equal(timeoutOf('${ribbon.ReadTimeout:6}'), 6);
    assert.equal(readYaml('ms: [1, 2]\nribbon.ReadTimeout: ${ms[1]}').keys.readTimeout, 2);
    assert.equal(timeoutOf('${read.ms:1}', { read_ms: '9' }), 9);
  });

  it('may have colons in their default', () => {
    const { keys } = readYaml('ribbon.listOfServers: ${SERVERS:http://a:1,b:2}');
    assert.deepEqual(keys.listOfServers, ['a:1', 'b:2']);
  });

  it('are refused when they cannot be filled in', () => {
    assert.match(
      refusal(() => timeoutOf('${NOPE}')),
      /:1: ribbon\.ReadTimeout: .*"NOPE" has no value/,
    );
    assert.match(
      refusal(() => timeoutOf('${loop}')),
      /refer to each other/,
    );
    assert.match(
      refusal(() => timeoutOf('${A:1')),
      /no closing/,
    );
  });

  it('are not needed for a variable that spells the key', () => {
    assert.equal(timeoutOf('1', { RIBBON_READTIMEOUT: '2' }), 2);
    assert.equal(timeoutOf('1', { RIBBON_READTIMEOUT: '2', STOCK_RIBBON_READTIMEOUT: '3' }), 3);
  });
});

describe('profiles', () => {
  const when = (condition: string, timeout: number, key = 'spring.config.activate.on-profile') =>
    `\n---\n${key}: ${condition}\nribbon.ReadTimeout: ${timeout}`;
  const timeoutOf = (text: string, options?: object) =>
    readYaml(`ribbon.ReadTimeout: 1\n${text}`, options).keys.readTimeout;

  it('evaluates expressions and lists', () => {
    const applies = (condition: string) =>
      timeoutOf(when(condition, 2), { profiles: ['a', 'b'] }) === 2;
    for (const yes of ['a', 'x, b', '[x, a]', '"!x"', 'a & (x | b)', '"!(a & x)"'])
      assert.ok(applies(yes), yes);
    for (const no of ['x', 'default', '"!a"', '!a', 'a & x', 'a & !b']) assert.ok(!applies(no), no);
    for (const bad of ['a & b | x', '(a', 'a &'])
      assert.match(
        refusal(() => applies(bad)),
        /no profile expression/,
      );
  });

  it('are chosen by the option, else the environment, else the files', () => {
    const text = `spring.profiles.active: \${P:a}${when('a', 2)}${when('b', 3)}${when('c', 4)}`;
    const env = { SPRING_PROFILES_ACTIVE: 'b' };
    assert.deepEqual(
      [timeoutOf(text), timeoutOf(text, { env }), timeoutOf(text, { env, profiles: 'c' })],
      [2, 3, 4],
    );
    assert.equal(timeoutOf(when('default', 5)), 5);
  });

  it('bring in their groups and includes', () => {
    assert.equal(timeoutOf(`spring.profiles.group.a: [b]${when('b', 2)}`, { profiles: 'a' }), 2);
    const including = '---\nspring.profiles: a\nspring.profiles.include: b';
    assert.equal(timeoutOf(including + when('b', 2, 'spring.profiles'), { profiles: 'a' }), 2);
  });

  it('rank by document with the new key, and by profile with the old', () => {
    const options = { profiles: 'b,a' };
    assert.equal(timeoutOf(when('a', 2) + when('b', 3), options), 3);
    assert.equal(
      timeoutOf(when('a', 2, 'spring.profiles') + when('b', 3, 'spring.profiles'), options),
      2,
    );
  });

  it('select documents in .properties, and by cloud platform', () => {
    const text =
      'ribbon.ReadTimeout=1\n#---\nspring.config.activate.on-cloud-platform=kubernetes\nribbon.ReadTimeout=2';
    assert.equal(readProperties(text).keys.readTimeout, 1);
    assert.equal(
      readProperties(text, { env: { KUBERNETES_SERVICE_HOST: 'x' } }).keys.readTimeout,
      2,
    );
  });

  it('find their own files beside the one that is named', () => {
    const [base, , other] = writeFiles({
      'application.yml': 'ribbon.ReadTimeout: 1',
      'application-a.properties': 'ribbon.ReadTimeout=2',
      'application-b.yml': 'ribbon.ReadTimeout: 3',
    });
    assert.equal(readPaths([base]).keys.readTimeout, 1);
    assert.equal(readPaths([base], { profiles: 'b,a' }).keys.readTimeout, 2);
    assert.equal(readPaths([base, other]).keys.readTimeout, 3);
    assert.match(
      readPaths([base], { profiles: 'c' }).notes,
      /no file or document is for the profile "c"/,
    );
  });

  it('are refused when their key is misspelt, which would switch a document on', () => {
    for (const key of ['spring.profile', 'spring.config.active.on-profile']) {
      assert.match(
        refusal(() => timeoutOf(when('a', 2, key))),
        /:4:1: .*did you mean spring\./,
      );
    }
  });

  it('are pointed out when none is chosen', () => {
    const text = `ribbon.ReadTimeout: 1${when('a', 2)}`;
    const [base] = writeFiles({ 'app.yml': text, 'app-b.yml': '', 'app-default.yml': '' });
    assert.match(readPaths([base]).notes, /no profile is chosen.*"a", "app-b\.yml"$/m);
    assert.doesNotMatch(readPaths([base], { profiles: 'b' }).notes, /no profile is chosen/);
    assert.match(
      refusal(() => readYaml(when('a', 2))),
      /no Ribbon settings.*\nno profile is chosen/,
    );
  });

  it('must be named when the build would fill them in, and something depends on them', () => {
    const active = 'spring.profiles.active: @env@';
    assert.equal(timeoutOf(active), 1);
    assert.equal(timeoutOf('spring.profiles.active: ${UNSET}'), 1);
    assert.match(
      refusal(() => timeoutOf(active + when('a', 2))),
      /"@env@"; name the profile/,
    );
    assert.equal(timeoutOf(active + when('a', 2), { profiles: 'a' }), 2);
  });
});
