package export

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestABundleHasTheArtifactsThatCanBeMasked(t *testing.T) {
	g := newHarness(t)
	g.Env = []string{"DB_PASSWORD=" + password}
	g.start()
	want := map[core.ArtifactID]string{}
	for content, kept := range map[string]string{
		"Log in with " + password + ".\n":  "Log in with [masked secret].\n",
		"\x00" + password:                  "",
		strings.Repeat("a", maxArtifact+1): "",
	} {
		id, size, err := g.Store.Artifacts().Put(strings.NewReader(content), core.MaxArtifact)
		g.check(err)
		g.emit("", "", core.ArtifactStored{ID: core.ArtifactID(id), Name: "survey", Size: size})
		want[core.ArtifactID(id)] = kept
	}
	b := g.bundle()
	for id, kept := range want {
		var got strings.Builder
		if err := b.Artifact(t.Context(), id, &got); got.String() != kept || (err != nil) != (kept == "") {
			t.Errorf("got %.40q and %v, not %q", &got, err, kept)
		}
	}
}
