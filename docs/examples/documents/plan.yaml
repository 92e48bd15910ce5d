# The first three are written at once; the index waits for them.
- id: severity
  title: Define the severity levels
  scope: handbook/severity.md
  acceptance_criteria: Each level has an example, a response time and who to wake.
  verification_commands: test -s handbook/severity.md

- id: handover
  title: Describe the handover between shifts
  scope: handbook/handover.md
  acceptance_criteria: It has a checklist for the person leaving and one for the person arriving.
  verification_commands: test -s handbook/handover.md

- id: postmortem
  title: Write a postmortem template
  scope: handbook/postmortem.md
  acceptance_criteria: It asks for a timeline, causes, and actions with owners.
  verification_commands: test -s handbook/postmortem.md

- id: index
  title: Write the handbook's front page
  depends_on: [severity, handover, postmortem]
  scope: handbook/README.md
  acceptance_criteria: It says in a line when to open each page.
  verification_commands:
    - for page in severity handover postmortem; do grep -q "$page.md" handbook/README.md || exit 1; done
