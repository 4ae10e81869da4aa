/** Glue's SDK for JavaScript: environments, agents and experiments. */

export type Dtype =
  | "bool" | "int8" | "int16" | "int32" | "int64"
  | "uint8" | "uint16" | "uint32" | "uint64" | "float16" | "float32" | "float64";

/** `data` is a typed array. That of a bool holds bytes, and that of a float16 holds its bits. */
export class NDArray {
  constructor(data: ArrayBufferView, shape?: number[], dtype?: Dtype);
  data: ArrayBufferView;
  shape: number[];
  dtype: Dtype;
}

/** An integer beyond 2^53 is a bigint. Nested lists will do for an array. */
export type Value =
  | null | boolean | number | bigint | string | Uint8Array | NDArray | Value[] | { [key: string]: Value };

export type Space = { type: string; [key: string]: any };

export const spaces: {
  discrete(n: number, start?: number): Space;
  multiDiscrete(nvec: number[]): Space;
  multiBinary(shape: number[]): Space;
  box(shape: number[], dtype?: Dtype, low?: number, high?: number): Space;
  text(minLength: number, maxLength: number, charset: string): Space;
  tuple(...spaces: Space[]): Space;
  dict(spaces: Record<string, Space>): Space;
};

/** It may have any of the keys in protocol.md. */
export type Spec = { observations: Space; actions: Space; [key: string]: any };

export interface Step {
  reward: number;
  observation: Value;
  terminal: boolean;
  truncated?: boolean;
  info?: Record<string, Value>;
}

type Soon<T> = T | Promise<T>;
export type Params = Record<string, any>;

/** Each parameter's `type` is that of its default, and a number is a float unless it says "int". */
export type Parameters = Record<string, { default: Value; type?: string; doc?: string }>;

interface Component {
  metrics?(): Soon<Record<string, number>>;
  message?(message: any): Soon<Value>;
  cleanup?(): Soon<void>;
}

export interface Environment extends Component {
  init(seed: number): Soon<Spec>;
  /** A `seed` sets the random stream for this episode. It comes only if `start` declares it. */
  start(seed?: number): Soon<Value>;
  step(action: any): Soon<Step>;
}

export interface Agent extends Component {
  init?(spec: Spec, seed: number): Soon<void>;
  start(observation: any): Soon<Value>;
  step(reward: number, observation: any): Soon<Value>;
  end?(reward: number, observation: any, terminal: boolean): Soon<void>;
  freeze?(frozen: boolean): Soon<void>;
}

type Class<T> = (new (params: any) => T) & { parameters?: Parameters };

/** Each serves until glue has finished or gone. */
export function serveEnvironment(kind: Class<Environment>): Promise<void>;
export function serveAgent(kind: Class<Agent>): Promise<void>;

export interface Session {
  params: Params;
  seed: number;
  /** Makes one of the calls in protocol.md, and returns its result. */
  call(name: string, args?: Record<string, Value>): Promise<any>;
}

export function runExperiment(parameters: Parameters, body: (session: Session) => Promise<void>): Promise<void>;

/** Throw one to refuse; `kind` is from protocol.md, such as "parameter" or "incompatible". */
export class GlueError extends Error {
  constructor(kind: string, message: string);
  kind: string;
}
