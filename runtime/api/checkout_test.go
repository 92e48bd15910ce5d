package api

import (
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// register registers a checkout as a starting daemon would, and returns the checkout's state folder.
func register(t *testing.T, repo string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Join(repo, ".git"), 0o700))
	paths, err := Locate(repo)
	must(t, err)
	must(t, os.MkdirAll(paths.State, 0o700))
	must(t, paths.Register())
	return paths.State
}

func TestStateFollowsItsCheckout(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	home, err := StateHome()
	must(t, err)
	top := t.TempDir()
	app, renamed, copied := filepath.Join(top, "app"), filepath.Join(top, "renamed"), filepath.Join(top, "copy")
	original := register(t, app)

	must(t, os.CopyFS(copied, os.DirFS(app)))
	if register(t, copied) == original {
		t.Error("a copy got the state of the original")
	}

	must(t, os.Rename(app, renamed))
	newcomer := register(t, app)
	if newcomer == original || register(t, app) != newcomer {
		t.Errorf("a new checkout at the old path got %s, want a folder of its own that stays the same", newcomer)
	}
	must(t, os.RemoveAll(app))
	for _, checkout := range Checkouts(home) {
		wantMissing := checkout.State == newcomer
		renameMissed := checkout.State == original && checkout.Repo != renamed
		if checkout.Missing != wantMissing || renameMissed {
			t.Errorf("listed as %+v, want only the removed checkout missing, and the original at %s", checkout, renamed)
		}
	}

	elsewhere := filepath.Join(t.TempDir(), "moved")
	must(t, os.Rename(renamed, elsewhere))
	if got := register(t, elsewhere); got != original {
		t.Errorf("a moved checkout got %s, not %s", got, original)
	}
}
