// Package proof runs the experiments that show whether an attempt's tests would have noticed its change.
// "Old" means as the task's base commit has it, and "new" means as the attempt has it.
//
//  1. New tests, old code: something must fail (oldcode.go).
//  2. Old tests and the old way of running the checks, new code: nothing should fail (oldtests.go, oldchecks.go).
//  3. Small faults in the changed lines: each should make a test fail (faults.go).
//
// [Run] reports what happened, and the core decides what follows. The package starts no process itself: it reads
// commits through a [Repository] and runs commands in a [Workspace].
package proof
