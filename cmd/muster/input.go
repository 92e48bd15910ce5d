package main

import (
	"bufio"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// This file reads what a person gives a command: text, files and confirmations.

// readText returns a text argument without its trailing newlines. If the argument is "-", the text is read from
// standard input. what names the text in an error, as in "the goal".
func readText(a *app, what, arg string) (string, error) {
	data := []byte(arg)
	if arg == "-" {
		var err error
		data, err = readAtMost(what, a.stdin, core.MaxText)
		if err != nil {
			return "", err
		}
	}
	return strings.TrimRight(text.Decode(data), "\n"), nil
}

// confirm asks a question on the terminal, and reports whether the answer is yes.
func (a *app) confirm(question string) bool {
	a.note("%s [y/N]", question)
	reply, _ := bufio.NewReader(a.stdin).ReadString('\n') // No reply counts as no.
	reply = strings.ToLower(strings.TrimSpace(reply))
	return reply == "y" || reply == "yes"
}

// readPlan reads a plan file. It returns nil if name is empty.
func readPlan(a *app, name string) (*api.File, error) {
	if name == "" {
		return nil, nil
	}
	return readFile(a, "the plan", name, config.MaxPlan)
}

// attachFlag adds --attach to a command that sends text to an agent.
func attachFlag(cmd *cobra.Command, names *[]string) {
	cmd.Flags().StringArrayVar(names, "attach", nil, "send this image or other `FILE` too; may be repeated")
	must(cmd.MarkFlagFilename("attach"))
}

// readAttachments reads the files that were given with --attach.
func readAttachments(a *app, names []string) (files []api.File, err error) {
	if len(names) > api.MaxAttachments {
		return nil, core.Invalidf("at most %d files can be attached at once, not %d", api.MaxAttachments, len(names))
	}
	for _, name := range names {
		file, err := readFile(a, "the attachment", name, api.MaxAttachmentSize)
		if err != nil {
			return nil, err
		}
		files = append(files, *file)
	}
	return files, nil
}

// readFile reads a file of at most limit bytes. what names the file in an error, as in "the plan".
func readFile(a *app, what, name string, limit int) (*api.File, error) {
	path, err := a.absPath(name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, core.Invalidf("reading %s: %v", what, err)
	}
	defer file.Close()
	what += " " + name
	if info, err := file.Stat(); err == nil && info.Size() > int64(limit) {
		return nil, overLimit(what, limit)
	}
	data, err := readAtMost(what, file, limit)
	return &api.File{Name: name, Data: data}, err
}

// readAtMost reads r to its end, and fails if it has more than limit bytes. what names r in an error.
func readAtMost(what string, r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	switch {
	case err != nil:
		return nil, core.Invalidf("reading %s: %v", what, err)
	case len(data) > limit:
		return nil, overLimit(what, limit)
	}
	return data, nil
}

func overLimit(what string, limit int) error {
	return core.Invalidf("%s is over the limit of %d MiB", what, limit>>20)
}
