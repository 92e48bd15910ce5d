package attach

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestADroppedFileBecomesAMention(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a shot.png")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	escaped, address := strings.ReplaceAll(path, " ", `\ `), "file://"+strings.ReplaceAll(path, " ", "%20")
	for _, pasted := range []string{path, "'" + path + "' ", escaped, address} {
		if got := RewritePaste(pasted); got != `@"`+path+`" ` {
			t.Errorf("%q became %q, want a mention of %q in quotes", pasted, got, path)
		}
	}
	if got := RewritePaste("/no/such.png"); got != "/no/such.png" {
		t.Errorf("a path that leads nowhere became %q, want it unchanged", got)
	}
}

func TestAnImageIsReadFromTheClipboardOfThisMachineOnly(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "xclip"), []byte("#!/bin/sh\nprintf '\\211PNG!'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("SSH_CONNECTION", "")
	path, err := SaveClipboardImage(t.Context(), dir)
	if image, _ := os.ReadFile(path); err != nil || string(image) != "\x89PNG!" {
		t.Errorf("it saved %q, with the error %v; want what xclip printed", image, err)
	}
	t.Setenv("SSH_CONNECTION", "a b") // Any value that is not empty stands for a session over SSH.
	if _, err := SaveClipboardImage(t.Context(), dir); err == nil {
		t.Error("it read the clipboard over SSH, want an error")
	}
}
