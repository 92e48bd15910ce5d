package ui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

// EditorCommand returns the command that opens a file in the person's editor. If line is not zero, the editor starts
// there.
func EditorCommand(file string, line int) *exec.Cmd {
	// As in git, the shell splits the editor's name from its flags.
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	args := []string{"-c", editor + ` "$@"`, "sh"} // The last word becomes $0, and the words after it become "$@".
	if line > 0 {
		args = append(args, fmt.Sprint("+", line))
	}
	return exec.Command("sh", append(args, file)...)
}

// Edit opens a text in the person's editor, and calls done with what they saved. If that fails, it shows the error
// and does not call done. The extension, such as ".yaml", tells the editor what kind of text it is.
func (h *Host) Edit(text, extension string, done func(edited string)) {
	path, err := writeTempFile(text, extension)
	if err != nil {
		h.Fail(err)
		return
	}
	h.Exec(EditorCommand(path, 0), func(editorErr error) {
		edited, err := os.ReadFile(path)
		_ = os.Remove(path) // At worst a temporary file stays.
		err = cmp.Or(editorErr, err)
		if err != nil {
			h.Fail(err)
			return
		}
		done(string(edited))
	})
}

func writeTempFile(text, extension string) (path string, err error) {
	file, err := os.CreateTemp("", "muster-*"+extension)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
