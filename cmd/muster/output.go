package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/muster/muster/runtime/text"
)

// This file has the helpers with which every command prints. Text from an agent or a repository is untrusted, because
// it may hold control sequences for the terminal. To clean such text is to remove them.

// withJSON gives a command the flag --json.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

// printJSON prints a value on one line.
func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.rawOutput())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// orEmpty makes a list print as [] and never as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// say prints a line of a command's result. The caller must clean any untrusted text first.
func (a *app) say(format string, args ...any) {
	fmt.Fprintf(a.out, format+"\n", args...)
}

// note prints a line on standard error. It is for notices that are not part of a command's result.
func (a *app) note(format string, args ...any) {
	_ = a.out.Flush() // This keeps the two streams in order. Any error is reported by execute.
	fmt.Fprintf(a.stderr, format+"\n", args...)
}

// rawOutput returns a writer for output that muster does not format. A file or a pipe gets the bytes unchanged, and a
// terminal gets them without control sequences.
func (a *app) rawOutput() io.Writer {
	if isTerminal(a.stdout) {
		return &cleanWriter{w: a.out}
	}
	return a.out
}

// cleanWriter removes control sequences from what is written to it.
type cleanWriter struct {
	w       io.Writer
	cleaner text.Cleaner
}

func (c *cleanWriter) Write(p []byte) (int, error) {
	_, err := c.w.Write(c.cleaner.Append(nil, string(p)))
	return len(p), err
}

// blockQuote puts a bar before each line of untrusted text, so that it cannot be mistaken for muster's own words. Each
// line goes through clean, which is text.Clean or text.ShowInvisible.
func blockQuote(body string, clean func(string) string) string {
	lines := strings.Split(strings.TrimRight(body, "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight("  │ "+clean(line), " ")
	}
	return strings.Join(lines, "\n")
}

// maxLineLength is the length to which cleanLine cuts a text.
const maxLineLength = 200

// cleanLine makes one short, clean line of untrusted text.
func cleanLine[T ~string](s T) string { return text.Line(string(s), maxLineLength) }

// table prints rows with their columns aligned. It measures text by its width on a terminal.
func (a *app) table(rows [][]string) {
	widths := map[int]int{}
	for _, row := range rows {
		// A row's last cell has nothing after it to align, so it does not widen its column.
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	for _, row := range rows {
		var b strings.Builder
		for i, cell := range row {
			if widths[i] > 0 { // A column whose cells are all empty takes no room.
				cell = padded(cell, widths[i]) + "  "
			}
			b.WriteString(cell)
		}
		a.say("%s", strings.TrimRight(b.String(), " "))
	}
}

// padded returns a cell with the spaces after it that fill it up to a width.
func padded(cell string, width int) string {
	missing := max(0, width-ansi.StringWidth(cell))
	return cell + strings.Repeat(" ", missing)
}

// command returns a muster command line for this repository, quoted so that it can be pasted into a shell.
func (a *app) command(args ...string) string {
	words := []string{"muster"}
	if dir := cmp.Or(a.otherRepo, a.dir); dir != "" {
		words = append(words, "-C", shellWord(dir))
	}
	for _, arg := range args {
		words = append(words, shellWord(arg))
	}
	return strings.Join(words, " ")
}

// shellWord quotes s, if it needs that to be one word in a shell.
func shellWord(s string) string {
	word, _ := syntax.Quote(strings.ReplaceAll(s, "\x00", ""), syntax.LangBash) // It fails only for a NUL.
	return word
}

// commandRow returns a table row with a muster command to type next, and its purpose as a shell comment.
func (a *app) commandRow(purpose string, args ...string) []string {
	return []string{"  " + a.command(args...), "# " + purpose}
}

// formatDuration formats a length of time with at most two units, as in 3m05s.
func formatDuration(d time.Duration) string {
	total := int(d.Round(time.Second).Seconds())
	hours, minutes, seconds := total/3600, total/60%60, total%60
	switch {
	case total < 60:
		return fmt.Sprintf("%ds", total)
	case hours == 0:
		return fmt.Sprintf("%dm%02ds", minutes, seconds)
	default:
		return fmt.Sprintf("%dh%02dm", hours, minutes)
	}
}

// joined makes a clean line of each entry, and joins them with commas.
func joined[T ~string](list []T) string {
	words := make([]string, len(list))
	for i, word := range list {
		words[i] = cleanLine(word)
	}
	return strings.Join(words, ", ")
}
