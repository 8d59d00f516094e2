// Workloads of other shapes than those in workloads.mjs, and the other commands. Here tilth need only not be slower.
// Run them with: node bench/race.mjs --workloads bench/shapes.mjs
import { workloads as raced } from "./workloads.mjs";

const INIT = "$TF init -input=false";
const PLAN = "$TF plan -input=false -no-color";
const APPLY = "$TF apply -input=false -no-color -auto-approve";
const ENGINES = ["tofu", "terraform"];
const CYCLE = [
  ["init", INIT],
  ["plan", PLAN, 1],
  ["apply", APPLY, 1],
  ["plan, no changes", PLAN, 1],
];

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const workload = (files, steps = CYCLE, more = {}) => ({ peers: ENGINES, files, steps, ...more });

const block = (file, i) => `resource "terraform_data" "r${file}_${i}" {
  input = { name = "r${file}-${i}", parent = ${i > 0 ? `terraform_data.r${file}_0.id` : "var.name"} }
}
`;

const blocks = (n) => ({
  // These steps are short, so one round says little.
  rounds: 3,
  ...workload(
    {
      "variables.tf": 'variable "name" { default = "root" }\n',
      ...Object.fromEntries(times(100 * n, (file) => [`f${file}.tf`, times(20, (i) => block(file, i)).join("\n")])),
    },
    [
      ["init", INIT, 1],
      ["fmt", "$TF fmt -check", 1],
      ["validate", "$TF validate", 1],
      ["plan", `${PLAN} -out=saved.plan`, 1],
      ["show", "$TF show -no-color saved.plan", 1],
      ["show -json", "$TF show -json saved.plan", 1],
      ["apply", "$TF apply -no-color saved.plan", 1],
      ["state list", "$TF state list", 1],
      ["state mv", "$TF state mv terraform_data.r0_1 terraform_data.moved", 1],
      ["console", "echo 'var.name' | $TF console", 1],
    ],
  ),
});

const splats = (n) =>
  workload({
    "main.tf": `
resource "terraform_data" "subnet" {
  count = ${500 * n}
  input = count.index
}
resource "terraform_data" "route" {
  count = ${500 * n}
  input = "\${element(terraform_data.subnet[*].id, count.index)} of \${length(terraform_data.subnet)}"
}
output "routes" { value = length(distinct(terraform_data.route[*].id)) }
`,
  });

// State lists every transitive dependency, so its size is quadratic in a chain's length: more chains, not longer ones.
const chains = (n) =>
  workload({
    "main.tf": times(n, (chain) =>
      times(
        300,
        (i) =>
          `resource "terraform_data" "c${chain}_${i}" { input = ${i ? `terraform_data.c${chain}_${i - 1}.id` : 0} }\n`,
      ).join(""),
    ).join(""),
  });

const deep = (n) =>
  workload({
    "main.tf": `module "top" {\n  source = "./m0"\n  count = ${10 * n}\n  name = count.index\n}\noutput "names" { value = length(module.top[*].name) }\n`,
    ...Object.fromEntries(
      times(30, (level) => [
        `m${level}/main.tf`,
        `variable "name" {}\nresource "terraform_data" "this" { input = var.name }\n${
          level < 29
            ? `module "next" {\n  source = "../m${level + 1}"\n  name = terraform_data.this.id\n}\noutput "name" { value = module.next.name }\n`
            : 'output "name" { value = terraform_data.this.id }\n'
        }`,
      ]),
    ),
  });

const values = (n) =>
  workload({
    "main.tf": `
resource "terraform_data" "table" {
  count = ${10 * n}
  input = { for i in range(1000) : "key-\${i}" => { index = i, digest = sha256("\${count.index}-\${i}"), tags = ["a", "b"] } }
}
`,
  });

// Each object is stored twice, as input and output: 100 MB in all. Terraform takes six minutes to apply it.
const state = (n) =>
  workload(
    {
      "text.txt": "0123456789abcdef".repeat(6400),
      "main.tf": `resource "terraform_data" "big" {\n  count = ${500 * n}\n  input = "\${count.index}\${local.text}"\n}\nlocals { text = file("text.txt") }\noutput "count" { value = length(terraform_data.big) }\n`,
    },
    [
      ["init", INIT],
      ["apply", `${APPLY} > /dev/null`, 1],
      ["plan, no changes", PLAN, 1],
      ["output", "$TF output", 1],
      ["state list", "$TF state list", 1],
    ],
  );

const aliases = (n) =>
  workload({
    "main.tf": times(
      20,
      (i) =>
        `provider "random" { alias = "a${i}" }\nresource "random_id" "r${i}" {\n  provider = random.a${i}\n  count = ${5 * n}\n  byte_length = 4\n}\n`,
    ).join(""),
  });

// Ten slots and 200 ms each: two seconds if -parallelism is kept full.
const slow = (n) =>
  workload({ "main.tf": `resource "time_sleep" "wait" {\n  count = ${100 * n}\n  create_duration = "200ms"\n}\n` }, [
    ["init", INIT],
    ["apply", APPLY, 1],
  ]);

const encrypted = (n) =>
  workload(
    {
      "main.tf": `
terraform {
  encryption {
    key_provider "pbkdf2" "main" { passphrase = "a long enough passphrase" }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
    state { method = method.aes_gcm.main }
  }
}
resource "terraform_data" "item" {
  count = ${200 * n}
  input = count.index
}
`,
    },
    CYCLE,
    { peers: ["tofu"] },
  );

const tests = (n) =>
  workload(
    {
      "main.tf": 'variable "size" {}\nresource "random_id" "node" {\n  count = var.size\n  byte_length = 4\n}\n',
      "main.tftest.hcl": times(
        10 * n,
        (i) =>
          `run "size_${i}" {\n  variables { size = ${i % 10} }\n  assert {\n    condition = length(random_id.node) == ${i % 10}\n    error_message = "wrong size"\n  }\n}\n`,
      ).join(""),
    },
    [
      ["init", INIT],
      ["test", "$TF test -no-color", 1],
    ],
  );

/** The race's units, on providers that need a process for each. */
function processes(n) {
  const { files, steps, peers } = raced.units(n);
  const module = `
variable "parent" { type = string }
resource "time_static" "node" { count = 3 }
resource "local_file" "member" {
  count    = 3
  filename = "member\${count.index}"
  content  = "\${var.parent} \${time_static.node[count.index].id}"
}
output "id" { value = local_file.member[0].id }
`;
  return {
    peers,
    files: { ...files, "module/main.tf": module },
    steps: steps.map(([name, command]) => [name, command, 1]),
  };
}

export const workloads = { blocks, splats, chains, deep, values, state, aliases, slow, encrypted, tests, processes };
