package sandbox

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestASearchForSecretsHoldsUntilAFolderChanges(t *testing.T) {
	root := t.TempDir()
	nested := filepath.Join(root, "config")
	must(t, os.Mkdir(nested, 0o700))
	if findProjectSecrets(root).isCurrent() {
		t.Error("a search of folders that have just changed is trusted")
	}
	for _, dir := range []string{root, nested} {
		must(t, os.Chtimes(dir, time.Time{}, time.Now().Add(-time.Hour)))
	}
	search := findProjectSecrets(root)
	if !search.isCurrent() {
		t.Error("nothing has changed, but the search is out of date")
	}
	must(t, os.WriteFile(filepath.Join(nested, ".env"), nil, 0o600))
	if search.isCurrent() {
		t.Error("a new secret went unnoticed")
	}
}
