package main

import "testing"

func TestACommandTakesItsFirstArgumentForAnID(t *testing.T) {
	root := rootCommand(&app{})
	for _, name := range []string{"answer", "ask", "status", "fork"} {
		cmd, _, err := root.Find([]string{name})
		if err != nil || namedID(cmd, []string{"3f2a9c1d-1", "more"}) != "3f2a9c1d-1" {
			t.Errorf("%s does not take its first argument for an id (%v)", name, err)
		}
	}
}
