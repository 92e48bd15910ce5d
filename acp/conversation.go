package acp

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"
)

// copyProjectMemory copies the notes that the user's own agent keeps about the checkout. Claude and Qwen keep them
// beside the project's conversations. What the agent changes is not copied back.
func (b *launchBuilder) copyProjectMemory() {
	if b.Checkout == "" || b.Conversations == "" {
		return
	}
	projects := b.preset.Home.UserPath(b.UserEnv, b.preset.Home.Conversations)
	memory := filepath.Join(projects, folderName(b.Checkout), "memory")
	notes, _ := doublestar.Glob(os.DirFS(memory), "**/*.md", doublestar.WithFilesOnly())
	for _, note := range notes {
		if text, err := readRegularFile(filepath.Join(memory, note)); err == nil {
			b.writeFile(b.Conversations, filepath.Join(folderName(b.Dir), "memory", note), text)
		}
	}
}

// rewriteConversationFiles passes each stored file that matches the glob to rewrite, which returns the file's new
// name and text. It is for agents that load a conversation only in the folder in which it was made.
func (b *launchBuilder) rewriteConversationFiles(glob string, rewrite func(name, text string) (string, string)) {
	if b.Conversations == "" {
		return
	}
	root, err := os.OpenRoot(b.Conversations) // The agent wrote these files, so links must not lead out.
	if err != nil {
		b.check(err)
		return
	}
	defer root.Close()
	names, _ := doublestar.Glob(root.FS(), glob)
	for _, name := range names {
		if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, err := fs.ReadFile(root.FS(), name)
		b.check(err)
		newName, newText := rewrite(name, string(text))
		if newName == name && newText == string(text) {
			continue
		}
		// The new text is complete before it takes the place of the old.
		b.writeFile(b.Conversations, newName+".new", newText)
		if b.err != nil {
			return
		}
		b.check(root.Rename(newName+".new", newName))
		if b.err == nil && newName != name {
			b.check(root.Remove(name))
		}
	}
}

// withWorkspace replaces the working folder with dir throughout a conversation that is stored as lines of JSON. The
// first line says which folder the conversation was made in.
func withWorkspace(records, dir string) string {
	madeIn := gjson.Get(records, "cwd")
	if madeIn.Str == "" || madeIn.Str == dir {
		return records
	}
	return strings.ReplaceAll(records, `"cwd":`+madeIn.Raw, `"cwd":`+quote(dir))
}
