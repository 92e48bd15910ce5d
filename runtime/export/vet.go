package export

import (
	"errors"
	"iter"

	"github.com/muster/muster/runtime/core"
)

// vetLog makes sure that a log of anyone's making folds.
func vetLog(events iter.Seq2[core.Event, error]) error {
	r := core.New("")
	for e, err := range events {
		if err == nil {
			err = r.Apply(e)
		}
		if err != nil {
			return err
		}
	}
	if r.Seq == 0 {
		return errors.New("its log is empty")
	}
	return nil
}
