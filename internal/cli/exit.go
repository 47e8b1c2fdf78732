package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/diag"
)

// The exit codes, which scripts rely on.
const (
	exitOK      = 0
	exitFailure = 1
	exitChanges = 2
	exitBlocked = 3
)

// exitError ends a command with a given code. If err is nil, the command has
// already said all there is to say.
type exitError struct {
	code int
	err  error
}

func (e exitError) Unwrap() error { return e.err }

func (e exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.err.Error()
}

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exit reports the error that cmd returned, and returns the exit code.
func (a *app) exit(cmd *cobra.Command, err error) int {
	if err == nil {
		return exitOK
	}
	code := exitFailure
	if e, ok := errors.AsType[exitError](err); ok {
		if code = e.code; e.err == nil {
			return code
		}
	}

	if problems, ok := errors.AsType[diag.List](err); ok {
		if err = a.printProblems(problems); err == nil {
			return code
		}
	}
	fmt.Fprintf(a.Err, "error: %v\n", err)
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(a.Err, "For its usage, run:\n  %s --help\n", cmd.CommandPath())
	}
	return code
}
