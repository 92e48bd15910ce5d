package executable

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestTheProgramIsKeptWhateverHappensToItsFile(t *testing.T) {
	for name, upgrade := range map[string]func(path string) error{
		"untouched": func(string) error { return nil },
		"deleted":   os.Remove,
		"replaced":  func(path string) error { return errors.Join(os.Remove(path), os.WriteFile(path, []byte("new"), 0o700)) },
	} {
		original, kept := filepath.Join(t.TempDir(), "muster"), filepath.Join(t.TempDir(), "bin", "muster")
		if err := os.WriteFile(original, []byte("old"), 0o700); err != nil {
			t.Fatal(err)
		}
		program, err := os.Open(original)
		err = errors.Join(err, upgrade(original), linkOrCopy(program, kept), program.Close())
		if content, _ := os.ReadFile(kept); err != nil || string(content) != "old" {
			t.Errorf("%s: got %q, want the old content: %v", name, content, err)
		}
	}
}
