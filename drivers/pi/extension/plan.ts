// What the driver tells the extension about a job, in a file.
import * as v from 'valibot';

export const PLAN_VARIABLE = 'FORKS_PI_PLAN';

const ListSchema = v.array(v.string());

const ToolLimitsSchema = v.object({
  /** Where the job may write. */
  folders: ListSchema,
  note: v.nullable(v.string()),
  /** What only its shell may write: git's files, the tools' caches, and folders that the user named. */
  shellFolders: ListSchema,
  /** Paths that stay unchanged although they lie in one of the folders. */
  readOnly: ListSchema,
  hidden: ListSchema,
  hosts: ListSchema,
  /** Added for its confined commands. */
  variables: v.record(v.string(), v.string()),
  withheldVariables: ListSchema,
  /** Without this, only the variables are withheld. */
  isConfined: v.boolean(),
});
export type ToolLimits = v.InferOutput<typeof ToolLimitsSchema>;

export const PlanSchema = v.object({
  /** For a session that has inherited none. */
  cacheKey: v.string(),
  mayUseTools: v.boolean(),
  limits: ToolLimitsSchema,
});
export type Plan = v.InferOutput<typeof PlanSchema>;
