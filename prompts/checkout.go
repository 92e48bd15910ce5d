package prompts

import (
	"strings"

	"github.com/muster/muster/runtime/core"
)

// checkout tells a planner or an executor what it cannot see from its workspace, unless its session has been told.
// A session that was a conversation has not been told the style of commits.
func (p *promptBuilder) checkout(b core.Brief, x *Extras) {
	if continuesSession(b, x) && b.Chat == nil {
		return
	}
	p.location(b)
	p.commitStyle(b)
}

// location says where in the repository the person is, and whether the checkout is sparse.
func (p *promptBuilder) location(b core.Brief) {
	c := b.Checkout
	p.quote("The person started the run in this subfolder, so words like \"here\" or \"this service\" mean it. "+
		"Read its notes for contributors. Paths and commands still start at the repository's root:", c.Folder)
	if c.Sparse {
		p.paragraph("The checkout is sparse: some tracked folders are not on disk. `git ls-files` lists every file.")
	}
}

// commitStyle says what the repository expects of a commit.
func (p *promptBuilder) commitStyle(b core.Brief) {
	c := b.Checkout
	p.list("Git hooks that each task's commit must pass:", c.Hooks)
	lead := "Recent commit messages. Write `commit_message` in their style:"
	if !b.Role.Writes() {
		lead = "Recent commit messages. Write each task's `title` in the style of their first lines:"
	}
	p.quote(lead, strings.Join(c.Messages, "\n---\n"))
}
