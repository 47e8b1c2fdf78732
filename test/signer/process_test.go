package signer_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A process is a running lemnosd signer.
type process struct {
	cmd     *exec.Cmd
	logPath string
	// Workers and Metrics are the addresses that it says it listens on.
	Workers, Metrics string
}

// start runs a signer with the flags of the operator's sidecar. When the test
// ends, it checks that no token has reached the log.
func start(tb testing.TB, path string, flags ...string) *process {
	watchSources(tb)
	p := &process{logPath: filepath.Join(tb.TempDir(), "log")}
	log, err := os.Create(p.logPath)
	check(tb, err)
	defer log.Close()
	args := []string{"signer", "--log-level=debug", "--dir=" + path, "--listen=[127.0.0.1]:0", "--metrics-listen=[127.0.0.1]:0"}
	p.cmd = exec.Command(lemnosd, append(args, flags...)...)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	check(tb, p.cmd.Start())
	tb.Cleanup(func() {
		p.kill()
		if log := p.log(tb); strings.Contains(log, secret) {
			tb.Errorf("the log has a token:\n%s", log)
		} else if tb.Failed() {
			tb.Log(log[max(0, len(log)-4000):])
		}
	})
	eventually(tb, func() error {
		for line := range strings.Lines(p.log(tb)) {
			if strings.Contains(line, `"listening"`) {
				return json.Unmarshal([]byte(line), p)
			}
		}
		return errors.New("the signer does not listen")
	})
	return p
}

func (p *process) kill() {
	// Both fail for a process that has already ended.
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (p *process) log(tb testing.TB) string {
	data, err := os.ReadFile(p.logPath)
	check(tb, err)
	return string(data)
}

// answers returns an error unless a page has the status and the text.
func (p *process) answers(page string, code int, text string) error {
	response, err := http.Get("http://" + p.Metrics + page)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != code || !strings.Contains(string(body), text) || strings.Contains(string(body), secret)) {
		return fmt.Errorf("%s: want %d with %q and no token, got %d:\n%s", page, code, text, response.StatusCode, body)
	}
	return err
}

func (p *process) reports(sample string) error {
	return p.answers("/metrics", http.StatusOK, "\nlemnos_signer_"+sample+"\n")
}
