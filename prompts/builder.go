package prompts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/text"
)

// These limit, in bytes, the parts of a prompt that grow with a run. The last item of a list may go over the list's
// limit. The goal and the task itself are never cut.
const (
	// maxList limits a list of paths or commands.
	maxList = 8 << 10
	// maxReport limits one report, or a text of similar size such as an item's detail or an earlier message.
	maxReport = 16 << 10
	// maxHistory limits a list of other tasks, decisions, turns, events or findings.
	maxHistory = 64 << 10
	// maxConversation limits the conversation that a summarizer is given.
	maxConversation = 416 << 10
)

// maxTitle limits the length of a task's title or a file's name that is shown on one line.
const maxTitle = 200

// minFenceLength is the least number of backticks that Markdown accepts as a code fence.
const minFenceLength = 3

// promptBuilder holds a prompt that is being written. Its methods append the parts. Text from anyone but muster goes
// inside a Markdown code fence, except for the person's messages in a conversation and the task's title in the first
// line of a remote agent's prompt.
type promptBuilder struct{ strings.Builder }

// paragraph writes a paragraph without a fence. It writes nothing if content is empty.
func (p *promptBuilder) paragraph(content string) {
	if content != "" {
		p.WriteString(content + "\n\n")
	}
}

// section writes a heading, and a first paragraph if lead is not empty.
func (p *promptBuilder) section(title, lead string) {
	p.WriteString("# " + title + "\n")
	p.paragraph(lead)
}

// quote writes muster's own words in lead, and then someone else's text in a fence that the text cannot close. If the
// text is empty, it writes nothing, not even the lead.
func (p *promptBuilder) quote(lead, quoted string) {
	quoted = strings.Trim(text.Clean(quoted), "\n")
	if quoted == "" {
		return
	}
	if lead != "" {
		p.WriteString(lead + "\n")
	}
	fenceLength := max(minFenceLength, longestRun(quoted, '`')+1)
	fence := strings.Repeat("`", fenceLength)
	p.paragraph(fence + "\n" + quoted + "\n" + fence)
}

// list is like quote, with one item to a line. Items beyond maxList bytes are only counted.
func (p *promptBuilder) list(lead string, items []string) {
	p.quote(lead, joinFirst(items, maxList, "\n", unlabelled))
}

// longestRun returns the greatest number of times that c occurs in a row in s.
func longestRun(s string, c byte) (longest int) {
	run := 0
	for i := range len(s) {
		run++
		if s[i] != c {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// labelled puts a label before a value, and indents the value's later lines so that none can look like another entry.
// It returns "" for an empty value.
func labelled(label, value string) string {
	value = strings.TrimRight(text.Clean(value), "\n")
	if value == "" {
		return ""
	}
	return label + strings.ReplaceAll(value, "\n", "\n    ")
}

// unlabelled indents a value's later lines as labelled does, but puts no label before it.
func unlabelled(value string) string { return labelled("", value) }

// joinLines joins the strings that are not empty, one to a line.
func joinLines(all ...string) string {
	var kept []string
	for _, line := range all {
		if line != "" {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

// describeWithin describes items until the descriptions fill a budget of bytes. The last description may go over the
// budget. It also returns the items that did not fit.
func describeWithin[T any](items []T, budget int, describe func(T) string) (parts []string, rest []T) {
	for len(items) > 0 && budget > 0 {
		part := describe(items[0])
		parts = append(parts, part)
		items = items[1:]
		budget -= len(part) + 1 // A separator follows each part.
	}
	return parts, items
}

// joinFirst joins the descriptions of the first items, up to a budget of bytes. It then says how many are left out.
func joinFirst[T any](items []T, budget int, separator string, describe func(T) string) string {
	parts, rest := describeWithin(items, budget, describe)
	if len(rest) > 0 {
		parts = append(parts, fmt.Sprintf("… and %d more", len(rest)))
	}
	return strings.Join(parts, separator)
}

// joinLast joins the descriptions of the last items, up to a budget of bytes. Before them it says how many are left
// out. plural is the word for the items in that sentence, such as "turns".
func joinLast[T any](items []T, budget int, plural string, describe func(T) string) string {
	newestFirst := slices.Clone(items)
	slices.Reverse(newestFirst)
	parts, earlier := describeWithin(newestFirst, budget, describe)
	if len(earlier) > 0 {
		parts = append(parts, fmt.Sprintf("… %d earlier %s are left out", len(earlier), plural))
	}
	slices.Reverse(parts)
	return strings.Join(parts, "\n\n")
}

// text returns the finished prompt, after passing it through escape.
func (p *promptBuilder) text() string { return escape(strings.TrimRight(p.String(), "\n")) }
