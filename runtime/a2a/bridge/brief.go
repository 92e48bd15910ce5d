package bridge

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/core"
)

// brief is the data from which muster wrote a turn's prompt. The prompt itself is never read.
type brief core.Brief

// assignmentDigest returns a digest of what the remote agent is told, leaving out the mail.
func (b brief) assignmentDigest() string {
	b.Mail = nil
	return digest(prompts.Remote(core.Brief(b)))
}

// hasMessage reports whether the turn delivers a message to the agent.
func (b brief) hasMessage() bool {
	return slices.ContainsFunc(b.Mail, func(m core.Mail) bool { return m.Reason == core.ForMessage })
}

// answerTo returns the person's new answer to the question that has this tag, or "". See [turn.questionTag]. An answer
// stays among the decisions in the brief of later turns, so only the mail shows that it is new.
func (b brief) answerTo(tag string) string {
	isAnswer := func(m core.Mail) bool { return m.Reason == core.ForAnswer && strings.Contains(m.Text, tag) }
	if !slices.ContainsFunc(b.Mail, isAnswer) {
		return ""
	}
	for _, d := range slices.Backward(b.Decisions) {
		if strings.Contains(d.About, tag) {
			return d.Text
		}
	}
	return ""
}

// resultWanted tells the remote agent how to return its work. It is a format string, whose %s is the base commit.
const resultWanted = `# The result wanted
The work starts from git commit %s. Return it as artifacts, in either form or both:
- a patch against that commit, as git diff --binary writes it, in a part of media type text/x-diff;
- whole files, each in a part whose filename is its path from the repository's root.
Always return the whole change from that commit: it replaces all that you returned before.
Text without a filename is kept as your report.`

// quoteEarlierWork quotes, byte for byte, the work that a result will replace.
func quoteEarlierWork(patch []byte) string {
	fence := "```"
	for strings.Contains(string(patch), fence) {
		fence += "`"
	}
	const heading = "# The work so far\nThis is how the files now differ from that commit. Keep what is right of it.\n"
	return heading + fence + "\n" + string(patch) + fence
}

// digest returns a short hash of the texts, in hex.
func digest(texts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(texts, "\x00"))))
}
