package proc

import (
	"strings"
	"testing"
)

func TestTheSeatbeltProfileListsDeeperPathsLater(t *testing.T) {
	c := &Confinement{Mechanism: Seatbelt, Mounts: []Mount{
		{Path: "/Users/ada/state/work", Access: Writable},
		{Path: "/Users/ada", Access: Hidden},
		{Path: "/Users/ada/.npmrc", Source: `/Users/ada/state/a "copy"\`, Access: ReadOnly},
	}}
	// Seatbelt cannot mount, so the rules for .npmrc name its Source, with the quotes and the backslash escaped.
	want := seatbeltBase + seatbeltLoopback +
		`(deny file-read-data file-write* network* (subpath "/Users/ada"))
(allow file-read-data network-outbound (subpath "/Users/ada/state/a \"copy\"\\")) ` +
		`(deny file-write* (subpath "/Users/ada/state/a \"copy\"\\"))
(allow file-read-data file-write* network* (subpath "/Users/ada/state/work"))
`
	if got := seatbeltProfile(c); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	c.Offline = true
	if got := seatbeltProfile(c); strings.Contains(got, "localhost") {
		t.Errorf("an offline child may use the loopback:\n%s", got)
	}
}
