rules:
- role: executor
  task: second
  attempt: 1
  steps:
  - write: {path: half.txt, text: half}
  - call: {tool: report_to_parent, args: {summary: Stuck., success: false}}
- role: executor
  steps:
  - write: {path: "${task}.txt", text: "${task}"}
  - call: {tool: report_to_parent, args: {summary: Done., success: true}}
- {role: reviewer, steps: [{call: {tool: submit_review, args: {verdict: approve, summary: Good., criteria: [{met: true, evidence: It is there.}]}}}]}
- {role: guardian, steps: [{call: {tool: submit_review, args: {verdict: approve, summary: Good.}}}]}
