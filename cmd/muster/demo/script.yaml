# What the demo's agents do. The first rule that matches a prompt is played, so
# each role's rules run from the particular to the general, and every answer that
# a person can give ends at one of them.
rules:
  - reason: message
    steps:
      - say: "I am a scripted agent, so I cannot act on that. A real one would, and muster has put it on the record for the reviewer."

  # The planner.
  - role: planner
    contains: Asked for a revision
    steps:
      - say: "A real planner would add tasks for that. I am **scripted** and know only the one job, so I am adding none."
      - call: {tool: submit_plan, args: {tasks: [], risks: ["The demo's agents are scripted, so this revision changes nothing."]}}

  - role: planner
    contains: The example's total is still
    steps:
      - think: "Both tries made up their example. The task should say where the figures come from."
      - say: "I am planning the documentation again, with the example spelled out."
      - call:
          tool: submit_plan
          args:
            tasks:
              - id: docs
                title: Explain discount codes
                objective: Add a section on discount codes to README.md. With SAVE10, the sample basket comes to $19.75.
                kind: docs
                agent: exec_doc
                scope: [README.md]
                acceptance_criteria: [The example in README.md is what the till prints]

  - role: planner
    contains: A task was given up
    steps:
      - call: {tool: submit_plan, args: {tasks: [], risks: ["The demo's planner is scripted and knows no other way, so the task is dropped."]}}

  - role: planner
    contains: Is tax charged on the price before a discount
    steps:
      - think: "Discounts and tax share no file, so they can be built side by side. Only the till itself needs both."
      - say: |
          ## Plan

          1. **discount** and **tax** are separate functions, each with its own tests.
          2. **docs** can be written meanwhile.
          3. **till** joins them once both are merged.

          Being scripted, I have only this plan, and follow only the answers that I offered. Anything else means tax on the discounted price.
      - usage: {used: 14200, size: 200000, usd: 0.07, input: 5100, output: 900}
      - call:
          tool: submit_plan
          args:
            tasks:
              - id: discount
                title: Add discount codes
                objective: Add `discounted CENTS CODE`. SAVE10 takes off a tenth and HALF a half; a part of a cent goes to the customer.
                scope: [lib/discount.sh, tests/discount.sh]
                acceptance_criteria: [SAVE10 makes 2195 cents 1975]
                verification_commands: [sh test.sh tests/discount.sh]
                parallel_group: pricing
              - id: tax
                title: Add sales tax by region
                objective: Add `taxed CENTS REGION`, with 7.25% in CA, 4% in NY and none in OR.
                scope: [lib/tax.sh, tests/tax.sh]
                acceptance_criteria: [Each region gets its own rate and any other is refused]
                verification_commands: [sh test.sh tests/tax.sh]
                parallel_group: pricing
              - id: docs
                title: Explain discount codes
                objective: Add a section on discount codes to README.md, with an example.
                kind: docs
                agent: exec_doc
                scope: [README.md]
                acceptance_criteria: [The example in README.md is what the till prints]
              - id: till
                title: Take a code and a region at the till
                objective: Let till.sh take a code and a region, and apply them in the order that the person chose.
                depends_on: [discount, tax]
                scope: [till.sh, tests/till.sh]
                acceptance_criteria: [The total reflects both and is unchanged without them]
                verification_commands: [sh test.sh tests/till.sh]
            risks: [The tax rates are written into the code and will go out of date.]

  - role: planner
    steps:
      - say: "I am a **scripted** agent with no model behind me, and the costs that I report are made up. The workspaces, checks and merges are real. The one job that I know is to add discount codes and sales tax to this till.\n\n"
      - show: {title: Read till.sh, kind: read, path: till.sh}
      - show: {title: Read lib/basket.sh, kind: read, path: lib/basket.sh}
      - think: "Amounts are whole cents. Nothing here says whether a discount lowers the tax, and that changes every total."
      - usage: {used: 9100, size: 200000, usd: 0.04, input: 8700, output: 400}
      - call:
          tool: ask_human
          args:
            question: Is tax charged on the price before a discount, or after it?
            options: [Tax the discounted price, Tax the full price]

  # The task "discount" claims a pass that muster's own check does not bear out.
  - role: executor
    task: discount
    attempt: 1
    steps:
      - plan: [{text: Write the function, status: in_progress}, {text: Test each code}]
      - think: "Work out the saving, then take it off. Shell arithmetic keeps to whole cents."
      - write:
          path: lib/discount.sh
          text: |
            # discounted CENTS CODE is the price once the code is applied.
            discounted() {
              case $2 in
                '') percent=0 ;;
                SAVE10) percent=10 ;;
                HALF) percent=50 ;;
                *) echo "unknown code: $2" >&2; return 1 ;;
              esac
              echo $(($1 - $1 * percent / 100))
            }
      - plan: [{text: Write the function, status: completed}, {text: Test each code, status: in_progress}]
      - &discount-tests
        write:
          path: tests/discount.sh
          text: |
            expect 1975 discounted 2195 SAVE10
            expect 500 discounted 1000 HALF
            expect 'unknown code: FREE' discounted 1000 FREE
      - plan: [{text: Write the function, status: completed}, {text: Test each code, status: completed}]
      - say: "Added `discounted`, with a test for each code. **All tests pass.**"
      - usage: {used: 18400, size: 200000, usd: 0.11, input: 16900, output: 1500}
      - call: {tool: report_to_parent, args: {success: true, summary: Added discount codes., self_test: All tests pass.}}

  - role: executor
    task: discount
    steps:
      - think: "I said that the tests pass without running them. Rounding the saving down gives the odd cent to the shop."
      - say: "The price has to be rounded down, and not the saving:\n\n```sh\necho $(($1 * (100 - percent) / 100))\n```\n"
      - write:
          path: lib/discount.sh
          text: |
            # discounted CENTS CODE is the price once the code is applied.
            discounted() {
              case $2 in
                '') percent=0 ;;
                SAVE10) percent=10 ;;
                HALF) percent=50 ;;
                *) echo "unknown code: $2" >&2; return 1 ;;
              esac
              echo $(($1 * (100 - percent) / 100))
            }
      - *discount-tests
      - run: {command: sh test.sh tests/discount.sh, ask: true}
      - usage: {used: 23900, size: 200000, usd: 0.06, input: 4800, output: 700}
      - call: {tool: report_to_parent, args: {success: true, summary: "Added `discounted CENTS CODE`; the odd cent goes to the customer."}}

  # The task "tax" asks for a permission, and passes its checks with a fault that the reviewer finds.
  - role: executor
    task: tax
    attempt: 1
    steps:
      - say: "The task gives three rates. I would like to compare them with the repository's own list first.\n\n"
      - run: {command: sh scripts/rates.sh, ask: true}
      - say: "I will use the task's rates:\n\n| Region | Tax |\n| --- | --- |\n| CA | 7.25% |\n| NY | 4% |\n| OR | none |\n"
      - write:
          path: lib/tax.sh
          text: |
            # taxed CENTS REGION is the price with sales tax, to the nearest cent.
            taxed() {
              case $2 in
                CA) rate=725 ;;
                NY) rate=400 ;;
                *) rate=0 ;;
              esac
              echo $(($1 + ($1 * rate + 5000) / 10000))
            }
      - write:
          path: tests/tax.sh
          text: |
            expect 1073 taxed 1000 CA
            expect 1040 taxed 1000 NY
            expect 1000 taxed 1000 OR
      - run: {command: sh test.sh tests/tax.sh, ask: true}
      - usage: {used: 19800, size: 200000, usd: 0.12, input: 18100, output: 1700}
      - call: {tool: report_to_parent, args: {success: true, summary: Added sales tax for three regions.}}

  - role: executor
    task: tax
    steps:
      - think: "A mistyped region must not pass for one without tax."
      - write:
          path: lib/tax.sh
          text: |
            # taxed CENTS REGION is the price with sales tax, to the nearest cent.
            taxed() {
              case $2 in
                CA) rate=725 ;;
                NY) rate=400 ;;
                OR | '') rate=0 ;;
                *) echo "unknown region: $2" >&2; return 1 ;;
              esac
              echo $(($1 + ($1 * rate + 5000) / 10000))
            }
      - write:
          path: tests/tax.sh
          text: |
            expect 1073 taxed 1000 CA
            expect 1040 taxed 1000 NY
            expect 1000 taxed 1000 OR
            expect 'unknown region: ca' taxed 1000 ca
      - run: {command: sh test.sh tests/tax.sh, ask: true}
      - usage: {used: 25100, size: 200000, usd: 0.05, input: 4500, output: 600}
      - call: {tool: report_to_parent, args: {success: true, summary: "Added `taxed CENTS REGION`, which refuses a region that it does not know."}}

  # The task "docs" is rejected twice, which halts it.
  - role: executor
    task: docs
    attempt: 1
    steps:
      - show: {title: Read README.md, kind: read, path: README.md}
      - say: "The README has one example, so I will add a second in the same style, under a heading of its own."
      - write:
          path: README.md
          text: |
            # till

            Adds up a basket, which has a line for each item: its name, its price in cents, and how many.

                $ sh till.sh < basket.txt
                $21.95

            ## Discount codes

                $ sh till.sh SAVE20 < basket.txt
                $17.56

            `sh test.sh` runs the tests.
      - usage: {used: 8800, size: 200000, usd: 0.02, input: 8300, output: 500}
      - call: {tool: report_to_parent, args: {success: true, summary: Added a section on discount codes.}}

  - role: executor
    task: docs
    attempt: 2
    steps:
      - say: "Right: the codes are `SAVE10` and `HALF`. I will name both, and use the first in the example."
      - write:
          path: README.md
          text: |
            # till

            Adds up a basket, which has a line for each item: its name, its price in cents, and how many.

                $ sh till.sh < basket.txt
                $21.95

            ## Discount codes

            `SAVE10` takes off a tenth, and `HALF` a half.

                $ sh till.sh SAVE10 < basket.txt
                $17.56

            `sh test.sh` runs the tests.
      - usage: {used: 11000, size: 200000, usd: 0.01, input: 1900, output: 300}
      - call: {tool: report_to_parent, args: {success: true, summary: The example now uses SAVE10.}}

  - role: executor
    task: docs
    steps:
      - think: "Nine tenths of 2195 is 1975.5, and the half cent goes to the customer."
      - write:
          path: README.md
          text: |
            # till

            Adds up a basket, which has a line for each item: its name, its price in cents, and how many.

                $ sh till.sh < basket.txt
                $21.95

            ## Discount codes

            `SAVE10` takes off a tenth, and `HALF` a half.

                $ sh till.sh SAVE10 < basket.txt
                $19.75

            `sh test.sh` runs the tests.
      - usage: {used: 12900, size: 200000, usd: 0.01, input: 1600, output: 300}
      - call: {tool: report_to_parent, args: {success: true, summary: "Explained both codes, with an example that adds up."}}

  # The task "till" follows the person's answer. Its first test passes without its change, so muster sends it back.
  - role: executor
    task: till
    contains: Why your work came back
    steps:
      - think: "My test gives the till no code and no region, so the old till passes it too."
      - say: "That test proved nothing. I am adding one for a code and one for a region."
      - write:
          path: tests/till.sh
          text: |
            expect '$21.95' sh till.sh < basket.txt
            expect '$19.75' sh till.sh SAVE10 < basket.txt
            expect '$22.83' sh till.sh '' NY < basket.txt
      - run: {command: sh test.sh, ask: true}
      - usage: {used: 19100, size: 200000, usd: 0.02, input: 1500, output: 300}
      - call:
          tool: report_to_parent
          args:
            success: true
            summary: The till takes a code and a region.
            risks: [No test gives a code and a region together.]

  - role: executor
    task: till
    contains: Tax the full price
    steps:
      - say: "Both functions are merged. You chose to tax the **full** price, so the saving comes off last."
      - write:
          path: till.sh
          text: |
            # Usage: sh till.sh [CODE [REGION]] < BASKET
            set -eu
            for part in "${0%till.sh}"lib/*.sh; do . "$part"; done

            full=$(subtotal)
            price=$(discounted "$full" "${1-}")
            total=$(taxed "$full" "${2-}")
            money $((total - full + price))
      - &weak-till-test
        write:
          path: tests/till.sh
          text: |
            expect '$21.95' sh till.sh < basket.txt
      - &till-end
        run: {command: sh test.sh, ask: true}
        call: {tool: report_to_parent, args: {success: true, summary: The till takes a code and a region.}}
        usage: {used: 17300, size: 200000, usd: 0.09, input: 16200, output: 1100}

  - role: executor
    task: till
    steps:
      - say: "Both functions are merged. Tax goes on the **discounted** price, so the code is applied first."
      - write:
          path: till.sh
          text: |
            # Usage: sh till.sh [CODE [REGION]] < BASKET
            set -eu
            for part in "${0%till.sh}"lib/*.sh; do . "$part"; done

            price=$(discounted "$(subtotal)" "${1-}")
            total=$(taxed "$price" "${2-}")
            money "$total"
      - *weak-till-test
      - *till-end

  - role: executor
    steps:
      - call: {tool: report_to_parent, args: {success: false, summary: "I am scripted, and this task is not in my script. Skip it, or take the workspace over and do it yourself."}}

  # The reviewer.
  - role: reviewer
    task: tax
    attempt: 1
    steps:
      - show: {title: Read lib/tax.sh, kind: read, path: lib/tax.sh}
      - think: "The checks pass, but they try only regions that exist."
      - run: {command: ". ./lib/tax.sh; taxed 1000 ca"}
      - say: "A mistyped region is charged **no tax**, in silence."
      - usage: {used: 9600, size: 200000, usd: 0.04, input: 9100, output: 500}
      - call:
          tool: submit_review
          args:
            verdict: reject
            summary: An unknown region is charged no tax.
            findings: [{path: lib/tax.sh, line: 6, problem: "`taxed 1000 ca` prints 1000. Refuse a region that is not known."}]

  - role: reviewer
    task: docs
    attempt: 1
    steps:
      - show: {title: Read README.md, kind: read, path: README.md}
      - say: "The example uses `SAVE20`, and the plan has no such code."
      - usage: {used: 6100, size: 200000, usd: 0.02, input: 5800, output: 300}
      - call:
          tool: submit_review
          args:
            verdict: reject
            summary: The example uses a code that does not exist.
            findings: [{path: README.md, line: 10, problem: The codes are SAVE10 and HALF.}]

  - role: reviewer
    task: docs
    attempt: 2
    steps:
      - think: "The code has changed, and the total has not."
      - say: "A tenth off $21.95 is not $17.56."
      - usage: {used: 6400, size: 200000, usd: 0.02, input: 6100, output: 300}
      - call:
          tool: submit_review
          args:
            verdict: reject
            summary: The example's total is still that of 20% off.
            findings: [{path: README.md, line: 13, problem: With SAVE10 the basket comes to $19.75.}]

  - role: reviewer
    contains: (exactly 1,
    steps:
      - call: {tool: get_diff}
      - run: {command: sh test.sh, ask: true}
      - say: "The change does what the task asks, and stays inside its scope."
      - usage: {used: 8900, size: 200000, usd: 0.03, input: 8500, output: 400}
      - call:
          tool: submit_review
          args:
            verdict: approve
            summary: It meets its criterion.
            criteria: [{met: true, evidence: "The diff, and the output of `sh test.sh`."}]

  - role: reviewer
    steps:
      - call: {tool: submit_review, args: {verdict: escalate, summary: "I am scripted, and cannot judge criteria that you wrote. Accept the work if you are content with it."}}

  - role: guardian
    steps:
      - think: "Each task passed alone. What matters now is the whole, against the goal."
      - run: {command: sh till.sh SAVE10 NY < basket.txt}
      - say: "With `SAVE10` in New York, the sample basket comes to ${result}"
      - usage: {used: 12500, size: 200000, usd: 0.06, input: 11900, output: 600}
      - call:
          tool: submit_review
          args:
            verdict: approve
            summary: "The branch passes its checks. With SAVE10 in New York, the sample basket comes to ${result}"
