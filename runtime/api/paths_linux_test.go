package api

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/proc"
)

// As a confined child, the test binary greets the daemon whose state it is given.
func init() {
	if len(os.Args) == 3 && os.Args[1] == "greet" {
		_, err := Hello.Do(context.Background(), NewClient(Paths{State: os.Args[2]}, ""), HelloRequest{})
		os.Stdout.WriteString(err.Error())
		os.Exit(0)
	}
}

func TestAConfinedChildHearsItsRefusal(t *testing.T) {
	t.Setenv("MUSTER_CONFINEMENT", proc.Landlock)
	if _, err := proc.Mechanism(); err != nil {
		t.Skip(err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { Refuse(w, errors.New("not from you")) })
	state := serving(t, mux).Paths.State
	self, err := os.Executable()
	var said strings.Builder
	if err == nil {
		_, err = proc.Run(
			t.Context(),
			proc.Spec{Argv: []string{self, "greet", state}, Dir: "/", Env: []string{"GORACE=atexit_sleep_ms=0"},
				Output: &said, Confinement: &proc.Confinement{Protected: []string{state}}},
		)
	}
	if err != nil || said.String() != "not from you" {
		t.Errorf("it heard %q: %v", &said, err)
	}
}
