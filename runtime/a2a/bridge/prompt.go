package bridge

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"
)

// block is a paragraph of muster's own words, with any text that it quotes in a fence.
type block struct {
	lead, quoted, whole string
}

// blocks splits what muster wrote. Quoted text cannot close its fence, so it cannot pass for a lead.
func blocks(page string) (all []block) {
	var lead, quoted, whole []string
	fence := ""
	for line := range strings.SplitSeq(page+"\n", "\n") {
		switch {
		case fence != "" && line == fence:
			fence = ""
		case fence != "":
			quoted = append(quoted, line)
		case strings.HasPrefix(line, "```"):
			fence = line
		case line != "":
			lead = append(lead, line)
		default:
			all = append(all, block{strings.Join(lead, "\n"), strings.Join(quoted, "\n"), strings.Join(whole, "\n")})
			lead, quoted, whole = nil, nil, nil
			continue
		}
		whole = append(whole, line)
	}
	return all
}

func (b block) is(leads ...string) bool {
	return slices.ContainsFunc(leads, func(lead string) bool { return strings.HasPrefix(b.lead, lead) })
}

// prompt is what a turn brings that the assignment does not.
type prompt struct {
	assigns  bool     // it starts an attempt
	answers  []string // each with its question
	messages []string
}

func readPrompt(content []acp.ContentBlock) (p prompt) {
	var page strings.Builder
	for _, c := range content {
		if c.Text != nil {
			page.WriteString(c.Text.Text)
		}
	}
	p.assigns = strings.HasSuffix(page.String(), " reason=assignment")
	for _, b := range blocks(page.String()) {
		if b.is("# An answer") {
			p.answers = append(p.answers, b.quoted)
		} else if b.is("# A message") {
			p.messages = append(p.messages, "# A message about the task\n"+strings.TrimPrefix(b.whole, b.lead+"\n"))
		}
	}
	return p
}

// answerTo is what the person said to the question that ends in this reference, if anything.
func (p prompt) answerTo(ref string) string {
	for _, answer := range p.answers {
		if _, said, found := strings.Cut(answer, ref+"\nThe person answered: "); found {
			return said
		}
	}
	return ""
}

// forRemote is an assignment without what concerns only an agent that has muster's tools. The task's title leads.
func forRemote(assignment string) string {
	kept := []string{""}
	for _, b := range blocks(assignment) {
		if b.is("# How to finish") {
			break
		}
		if b.is("# Your task") {
			kept[0], _, _ = strings.Cut(b.quoted, "\n")
		}
		if !b.is("# What you chose to remember") && !strings.Contains(b.lead, "read-only commands") {
			kept = append(kept, b.whole)
		}
	}
	return strings.TrimSpace(strings.Join(kept, "\n\n"))
}

const resultWanted = `# The result wanted
The work starts from git commit %s. Return it as artifacts, in either form or both:
- a patch against that commit, as git diff --binary writes it, in a part of media type text/x-diff;
- whole files, each in a part whose filename is its path from the repository's root.
Always return the whole change from that commit: it replaces all that you returned before. Text without a filename is kept as your report.`

// soFar quotes the work that a result will replace.
func soFar(patch []byte) string {
	fence := "```"
	for strings.Contains(string(patch), fence) {
		fence += "`"
	}
	return "# The work so far\nThis is how the files now differ from that commit. Keep what is right of it.\n" + fence + "\n" + string(patch) + fence
}

func digest(texts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(texts, "\x00"))))
}
