package acp

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"
)

// This file prepares the folder of an agent's stored conversations for a launch in a workspace.

// copyProjectMemory gives the agent a copy of the notes that the user's own Claude or Qwen keeps about the checkout.
// Both keep the notes beside the project's conversations. What the agent changes in them is not copied back.
func (b *launchBuilder) copyProjectMemory() {
	if b.Checkout == "" || b.Conversations == "" {
		return
	}
	projects := b.preset.Home.UserPath(b.UserEnv, b.preset.Home.Conversations)
	memory := filepath.Join(projects, projectFolderName(b.Checkout), "memory")
	notes, _ := doublestar.Glob(os.DirFS(memory), "**/*.md", doublestar.WithFilesOnly())
	for _, note := range notes {
		if text, err := readRegularFile(filepath.Join(memory, note)); err == nil {
			copyName := filepath.Join(projectFolderName(b.Dir), "memory", note)
			b.writeFile(b.Conversations, copyName, text)
		}
	}
}

// projectFolderName returns the name that Claude and Qwen give the folder in which they keep a project's files. It is
// the project's path, with a hyphen in place of each character that is not an ASCII letter or a digit.
func projectFolderName(projectPath string) string {
	return strings.Map(func(r rune) rune {
		if ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') || ('0' <= r && r <= '9') {
			return r
		}
		return '-'
	}, projectPath)
}

// rewriteConversationFiles passes each stored file that matches the glob to rewrite, which returns the file's new
// name and text. It is for agents that load a conversation only in the folder in which it was made.
func (b *launchBuilder) rewriteConversationFiles(glob string, rewrite func(name, text string) (string, string)) {
	if b.Conversations == "" {
		return
	}
	root, err := os.OpenRoot(b.Conversations) // The agent wrote these files, so links must not lead out.
	if err != nil {
		b.recordError(err)
		return
	}
	defer root.Close()
	names, _ := doublestar.Glob(root.FS(), glob)
	for _, name := range names {
		if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, err := fs.ReadFile(root.FS(), name)
		b.recordError(err)
		newName, newText := rewrite(name, string(text))
		if newName == name && newText == string(text) {
			continue
		}
		// The new text is written to another file first, so that a failed write does not lose the conversation.
		b.writeFile(b.Conversations, newName+".new", newText)
		if b.err != nil {
			return
		}
		b.recordError(root.Rename(newName+".new", newName))
		if b.err == nil && newName != name {
			b.recordError(root.Remove(name))
		}
	}
}

// withWorkspace replaces the working folder with dir throughout a conversation that is stored as lines of JSON. The
// first line says which folder the conversation was made in.
func withWorkspace(records, dir string) string {
	madeIn := gjson.Get(records, "cwd") // gjson reads only the first line's object.
	if madeIn.Str == "" || madeIn.Str == dir {
		return records
	}
	return strings.ReplaceAll(records, `"cwd":`+madeIn.Raw, `"cwd":`+quote(dir))
}
