// A GGUF model of one layer with made-up weights: after any prompt it says "OK" and stops.

const WIDTH = 32;
const ALIGNMENT = 32;
const TYPES = { u32: 4, i32: 5, f32: 6, string: 8, array: 9 };
const TOKEN_KINDS = { normal: 1, unknown: 2, control: 3, byte: 6 };

const BYTES = Array.from({ length: 256 }, (_, byte) =>
  byte.toString(16).toUpperCase().padStart(2, '0'),
);
const VOCABULARY = [
  ['<unk>', 'unknown'],
  ['<s>', 'control'],
  ['</s>', 'control'],
  ...BYTES.map((hex) => [`<0x${hex}>`, 'byte']),
  ['▁', 'normal'],
  ['OK', 'normal'],
];
const END = 2;
const OK = VOCABULARY.length - 1;

const encode = {
  u32: (value) => Buffer.from(Uint32Array.of(value).buffer),
  i32: (value) => Buffer.from(Int32Array.of(value).buffer),
  f32: (value) => Buffer.from(Float32Array.of(value).buffer),
  u64: (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer),
  string: (text) => Buffer.concat([encode.u64(Buffer.byteLength(text)), Buffer.from(text)]),
};

const METADATA = [
  ['general.architecture', 'string', 'llama'],
  ['llama.context_length', 'u32', 65_536],
  ['llama.embedding_length', 'u32', WIDTH],
  ['llama.feed_forward_length', 'u32', WIDTH],
  ['llama.block_count', 'u32', 1],
  ['llama.attention.head_count', 'u32', 1],
  ['llama.attention.layer_norm_rms_epsilon', 'f32', 1e-5],
  ['tokenizer.ggml.model', 'string', 'llama'],
  ['tokenizer.ggml.tokens', 'string', VOCABULARY.map(([text]) => text)],
  ['tokenizer.ggml.scores', 'f32', VOCABULARY.map(() => 0)],
  ['tokenizer.ggml.token_type', 'i32', VOCABULARY.map(([, kind]) => TOKEN_KINDS[kind])],
];

/** The layer adds nothing, so the last token alone decides: OK leads to the end, any other to OK. */
function tensors() {
  const perToken = (weight) => ({ rows: VOCABULARY.length, weight });
  const zeros = { rows: WIDTH, weight: () => 0 };
  const ones = { rows: 1, weight: () => 1 };
  const matrices = ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_gate', 'ffn_up', 'ffn_down'];
  return Object.entries({
    token_embd: perToken((token, column) => Number(column === Number(token === OK))),
    output: perToken((token, column) => ([OK, END][column] === token ? 100 : 0)),
    output_norm: ones,
    'blk.0.attn_norm': ones,
    'blk.0.ffn_norm': ones,
    ...Object.fromEntries(matrices.map((name) => [`blk.0.${name}`, zeros])),
  });
}

export function tinyModel() {
  const descriptions = [];
  const weights = [];
  for (const [name, { rows, weight }] of tensors()) {
    const shape = rows === 1 ? [WIDTH] : [WIDTH, rows];
    const offset = weights.length * Float32Array.BYTES_PER_ELEMENT;
    descriptions.push(encode.string(`${name}.weight`), encode.u32(shape.length));
    // Type 0 is 32-bit floats.
    descriptions.push(...shape.map(encode.u64), encode.u32(0), encode.u64(offset));
    for (let at = 0; at < rows * WIDTH; at++)
      weights.push(weight(Math.floor(at / WIDTH), at % WIDTH));
  }
  const counts = [tensors().length, METADATA.length].map(encode.u64);
  const header = Buffer.concat([
    Buffer.from('GGUF'),
    encode.u32(3),
    ...counts,
    ...METADATA.flatMap(entry),
    ...descriptions,
  ]);
  const padding = Buffer.alloc((ALIGNMENT - (header.length % ALIGNMENT)) % ALIGNMENT);
  return Buffer.concat([header, padding, Buffer.from(Float32Array.from(weights).buffer)]);
}

function entry([key, type, value]) {
  if (!Array.isArray(value))
    return [encode.string(key), encode.u32(TYPES[type]), encode[type](value)];
  const heading = [encode.u32(TYPES.array), encode.u32(TYPES[type]), encode.u64(value.length)];
  return [encode.string(key), ...heading, ...value.map(encode[type])];
}
