package prompts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/text"
)

// These limit, in bytes, the parts of a prompt that grow with a run. The goal and the task itself are never cut.
const (
	// maxList limits a list of paths or commands.
	maxList = 8 << 10
	// maxReport limits one report.
	maxReport = 16 << 10
	// maxHistory limits a list of other tasks, decisions, events or findings.
	maxHistory = 64 << 10
	// maxConversation limits the conversation that a summarizer is given.
	maxConversation = 416 << 10
)

// page is a prompt that is being written. Text from anyone but muster goes inside a fence, except in a conversation.
type page struct{ strings.Builder }

// say writes a paragraph without a fence.
func (p *page) say(paragraph string) {
	if paragraph != "" {
		p.WriteString(paragraph + "\n\n")
	}
}

// section writes a heading, and a first paragraph if lead is not empty.
func (p *page) section(title, lead string) {
	p.WriteString("# " + title + "\n")
	p.say(lead)
}

// quote writes muster's own words in lead, and then someone else's text in a fence that the text cannot close. If the
// text is empty, it writes nothing, not even the lead.
func (p *page) quote(lead, quoted string) {
	quoted = strings.Trim(text.Clean(quoted), "\n")
	if quoted == "" {
		return
	}
	if lead != "" {
		p.WriteString(lead + "\n")
	}
	fence := strings.Repeat("`", max(3, longestRun(quoted, '`')+1))
	p.say(fence + "\n" + quoted + "\n" + fence)
}

// list is like quote, with one item to a line. Items beyond maxList bytes are only counted.
func (p *page) list(lead string, items []string) {
	p.quote(lead, bounded(items, maxList, "\n", func(item string) string { return labelled("", item) }))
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

// lines joins the strings that are not empty, one to a line.
func lines(all ...string) string {
	var kept []string
	for _, line := range all {
		if line != "" {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

// fit describes items until the descriptions fill a budget of bytes. The last description may go over the budget. It
// also returns the items that did not fit.
func fit[T any](items []T, budget int, describe func(T) string) (parts []string, rest []T) {
	for len(items) > 0 && budget > 0 {
		part := describe(items[0])
		parts = append(parts, part)
		items = items[1:]
		budget -= len(part) + 1 // A separator follows each part.
	}
	return parts, items
}

// bounded joins as many items as fill a budget, and counts the rest.
func bounded[T any](items []T, budget int, separator string, describe func(T) string) string {
	parts, rest := fit(items, budget, describe)
	if len(rest) > 0 {
		parts = append(parts, fmt.Sprintf("… and %d more", len(rest)))
	}
	return strings.Join(parts, separator)
}

// latest joins as many of the last items as fill a budget, and counts the earlier ones. plural is what it calls them.
func latest[T any](items []T, budget int, plural string, describe func(T) string) string {
	newestFirst := slices.Clone(items)
	slices.Reverse(newestFirst)
	parts, earlier := fit(newestFirst, budget, describe)
	if len(earlier) > 0 {
		parts = append(parts, fmt.Sprintf("… %d earlier %s are left out", len(earlier), plural))
	}
	slices.Reverse(parts)
	return strings.Join(parts, "\n\n")
}

// text returns the finished prompt, with its dangerous text escaped.
func (p *page) text() string { return escape(strings.TrimRight(p.String(), "\n")) }
