package pulls

import (
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestTheTokenIsMaskedInAFailedJob(t *testing.T) {
	w := newWatcher(&job{connection: connection{token: "made-up"}})
	got := w.boundedJob(core.CIJob{Name: "test made-up", Summary: "used made-up", URL: "/job?token=made-up"})
	want := core.CIJob{Name: "test [token]", Summary: "used [token]", URL: "/job?token=[token]"}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
