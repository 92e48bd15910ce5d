package export

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestABundleHasTheArtifactsThatCanBeMasked(t *testing.T) {
	h := newHarness(t)
	h.Env = []string{"DB_PASSWORD=" + password}
	h.start()
	want := map[core.ArtifactID]string{} // An empty text means that the bundle leaves the artifact out.
	for content, kept := range map[string]string{
		"Log in with " + password + ".\n":  "Log in with [masked secret].\n",
		"\x00" + password:                  "",
		strings.Repeat("a", maxArtifact+1): "",
	} {
		id, size, err := h.Store.Artifacts().Put(strings.NewReader(content), core.MaxArtifact)
		h.must(err)
		h.emit("", "", core.ArtifactStored{ID: core.ArtifactID(id), Name: "survey", Size: size})
		want[core.ArtifactID(id)] = kept
	}
	b := h.bundle()
	for id, kept := range want {
		var got strings.Builder
		if err := b.Artifact(t.Context(), id, &got); got.String() != kept || (err != nil) != (kept == "") {
			t.Errorf("got %.40q and %v, not %q", &got, err, kept)
		}
	}
}
