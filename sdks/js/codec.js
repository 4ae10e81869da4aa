// Values as msgpack, with arrays as extension type 1.
import { Decoder, Encoder, ExtensionCodec } from "@msgpack/msgpack";

/** In the order of their codes. @type {Record<string, any>} */
const VIEWS = {
  bool: Uint8Array, int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
  float16: Uint16Array, float32: Float32Array, float64: Float64Array,
};
const DTYPES = Object.keys(VIEWS);

export class NDArray {
  /** @param {any} data */
  constructor(data, shape = [data.length], dtype = DTYPES.slice(1).find((name) => data instanceof VIEWS[name])) {
    if (!dtype) throw new TypeError("an NDArray's data must be a typed array");
    this.data = data;
    this.shape = shape;
    this.dtype = dtype;
  }
}

const extensionCodec = new ExtensionCodec();
extensionCodec.register({
  type: 1,
  encode(value) {
    if (!(value instanceof NDArray)) return null;
    const header = Buffer.alloc(2 + 4 * value.shape.length);
    header.set([DTYPES.indexOf(value.dtype), value.shape.length]);
    value.shape.forEach((length, axis) => header.writeUInt32LE(length, 2 + 4 * axis));
    return Buffer.concat([header, new Uint8Array(value.data.buffer, value.data.byteOffset, value.data.byteLength)]);
  },
  decode(payload) {
    const view = new DataView(payload.buffer, payload.byteOffset, payload.byteLength);
    const shape = Array.from({ length: payload[1] }, (_, axis) => view.getUint32(2 + 4 * axis, true));
    const aligned = new Uint8Array(payload.subarray(2 + 4 * shape.length));
    return new NDArray(new VIEWS[DTYPES[payload[0]]](aligned.buffer), shape, DTYPES[payload[0]]);
  },
});

/**
 * With bigints on, msgpack takes a number beyond 32 bits for a float, and gives any 64-bit integer
 * as a bigint. So both ways, each integer is put in the form that keeps it an integer.
 * @param {any} value @param {(integer: any) => any} change @returns {any}
 */
function mapIntegers(value, change) {
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return change(value);
  if (Array.isArray(value)) return value.map((item) => mapIntegers(item, change));
  if (value?.constructor !== Object) return value;
  const changed = { ...value };
  for (const key in changed) changed[key] = mapIntegers(changed[key], change);
  return changed;
}

const options = { extensionCodec, useBigInt64: true, ignoreUndefined: true };
const encoder = new Encoder(options);
const decoder = new Decoder(options);

/** @param {unknown} message */
export const encode = (message) =>
  encoder.encode(mapIntegers(message, (n) => (n >= -(2 ** 31) && n < 2 ** 32 ? Number(n) : BigInt(n))));

/** @param {Uint8Array} bytes */
export const decode = (bytes) =>
  mapIntegers(decoder.decode(bytes), (n) => (Number.isSafeInteger(Number(n)) ? Number(n) : n));
