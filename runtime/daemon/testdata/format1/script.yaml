# The agents of the runs that are kept in format 1. The story is there to give as many kinds of event as it can.
rules:
  - role: planner
    contains: Coordinate the notes
    reason: assignment
    steps:
      - call: {tool: create_task, args: {id: x, title: Write x, objective: Write x.txt., acceptance_criteria: [It exists]}}
      - call: {tool: create_task, args: {id: y, title: Write y, objective: Write y.txt., acceptance_criteria: [It exists]}}
      - call: {tool: create_task, args: {id: z, title: Write z, objective: Write z.txt., acceptance_criteria: [It exists]}}
      - call: {tool: update_task, args: {id: x, title: Write x first}}
      - call: {tool: cancel_task, args: {id: z}}
      - call: {tool: delegate_task_to_agent, args: {task_id: x, wait_mode: after_all}}
      - call: {tool: delegate_task_to_agent, args: {task_id: y, wait_mode: after_all}}
  - role: planner
    reason: event
    steps: [{call: {tool: report_to_parent, args: {success: true, summary: Both are written.}}}]
  - role: planner
    contains: Add a farewell
    steps:
      - call: {tool: submit_plan, args: {tasks: [{id: farewell, title: Write the farewell, objective: Write farewell.txt., acceptance_criteria: [It exists]}]}}
  - role: planner
    contains: No warmth
    steps:
      - call: {tool: submit_plan, args: {tasks: [{id: warmth, title: Add warmth, objective: Write warmth.txt., acceptance_criteria: [It exists]}]}}
  - role: planner
    steps:
      - think: Five tasks will do.
        plan: [{text: Read the repository, status: completed}, {text: Submit a plan}]
        usage: {used: 900, size: 100000, usd: 0.25, input: 800, output: 100}
      - call: {tool: submit_plan, refused: true, args: {tasks: [{id: a, title: A, objective: A., acceptance_criteria: [A], depends_on: [a]}]}}
      - call:
          tool: submit_plan
          args:
            risks: [Two tasks write the same file]
            tasks:
              - {id: greet, title: Write the greeting, objective: Write greet.txt., acceptance_criteria: [It exists], verification_commands: [test -f greet.txt]}
              - {id: ask, title: Ask and write, objective: Write ask.txt., acceptance_criteria: [It exists]}
              - {id: stubborn, title: Write what no reviewer likes, objective: Write stubborn.txt., acceptance_criteria: [It is liked]}
              - {id: hard, title: Write what needs a person, objective: Write hard.txt., acceptance_criteria: [It exists]}
              - {id: hopeless, title: Do what cannot be done, objective: Give up., acceptance_criteria: [It is done]}

  - role: reviewer
    task: stubborn
    steps:
      - call: {tool: submit_review, args: {verdict: reject, summary: Not liked., criteria: [{met: false, evidence: I read it.}], findings: [{problem: It is dull, path: stubborn.txt, line: 1}]}}
  - role: reviewer
    steps: [{call: {tool: submit_review, args: {verdict: approve, summary: Fine., criteria: [{met: true, evidence: The file is there.}]}}}]
  - role: guardian
    contains: Add a farewell
    steps: [{call: {tool: submit_review, args: {verdict: approve, summary: It greets and says farewell.}}}]
  - role: guardian
    contains: Coordinate the notes
    steps: [{call: {tool: submit_review, args: {verdict: approve, summary: Both are there.}}}]
  - role: guardian
    steps: [{call: {tool: submit_review, args: {verdict: reject, summary: It lacks warmth., findings: [{problem: No warmth}]}}}]
  - role: summarizer
    steps: [{call: {tool: report_to_parent, args: {success: true, summary: The greeting is under way.}}}]

  - task: greet
    attempt: 1
    steps:
      - say: I will leave the greeting for later.
        print: "\e[32mstarting\e[0m\n"
        write: {path: shared.txt, text: "from greet\n"}
        usage: {used: 90000, size: 100000, usd: 0.5, input: 4000, output: 500}
      - call: {tool: write_note, args: {name: style, text: Keep it short.}}
      - call: {tool: remember, args: {key: tone, value: warm}}
      - call: {tool: put_artifact, args: {name: survey, text: Nothing greets yet.}}
      - call: {tool: report_to_parent, args: {success: true, summary: Wrote something.}}
  - task: greet
    steps:
      - write: {path: greet.txt, text: "hello\n"}
      - call: {tool: send_message_to_agent, args: {to: ask, type: news, payload: {file: shared.txt}, requires_ack: true}}
      - call: {tool: report_to_parent, args: {success: true, summary: Wrote the greeting.}}
  - task: ask
    reason: assignment
    attempt: 1
    steps: [{call: {tool: ask_human, args: {question: "Which language?"}}}]
  - task: ask
    reason: message
    steps: [{say: Noted.}]
  - task: ask
    attempt: 1
    steps:
      - run: {command: touch ask.txt, ask: true}
      - run: {command: rm README.md, ask: true}
      - write: {path: shared.txt, text: "from ask\n"}
      - call: {tool: report_to_parent, args: {success: true, summary: Wrote it in English.}}
  - task: ask
    steps:
      - write: {path: shared.txt, text: "from greet\nfrom ask\n"}
      - call: {tool: report_to_parent, args: {success: true, summary: Kept both lines.}}
  - task: hard
    reason: assignment
    steps:
      - write: {path: hard.txt, text: "by an agent\n"}
      - call: {tool: report_to_parent, args: {success: false, summary: The rest needs a person.}}
  - task: hopeless
    steps: [{call: {tool: report_to_parent, args: {success: false, summary: It cannot be done.}}}]
  - steps:
      - write: {path: "${task}.txt", text: "attempt ${attempt}\n"}
      - call: {tool: report_to_parent, args: {success: true, summary: "Wrote ${task}."}}
