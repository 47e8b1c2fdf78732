package podrun

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

func logFile(podDir, container string, run int32) string {
	return filepath.Join(podDir, fmt.Sprintf("%s.%d.log", container, run))
}

// ServeLog answers a kubelet's request for a container's log. It reports false,
// and writes nothing, for a container that is simulated.
func (n *Node) ServeLog(w http.ResponseWriter, r *http.Request, pod *corev1.Pod, container string) bool {
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == container && isReal(c) })
	if i < 0 {
		return false
	}
	n.mu.Lock()
	p := n.pods[pod.UID]
	n.mu.Unlock()
	status := func() corev1.ContainerStatus {
		if p == nil { // it finished during an earlier boot
			return recoverStatuses(pod)[i]
		}
		return p.state.Get().containers[i]
	}

	query, first := r.URL.Query(), status()
	run, problem := first.RestartCount, "container %q in pod %q is waiting to start"
	if query.Get("previous") == "true" {
		// Between two runs, the last one is also the previous one.
		if problem = "previous terminated container %q in pod %q not found"; first.State.Waiting == nil {
			run--
		}
	}
	log, err := os.Open(logFile(filepath.Join(n.runtime.dir, podDir(pod)), container, run))
	if err != nil {
		http.Error(w, fmt.Sprintf(problem, container, pod.Name), http.StatusBadRequest)
		return true
	}
	defer func() { _ = log.Close() }()
	stream(w, r, log, func() bool {
		now := status()
		return query.Get("follow") == "true" && now.State.Running != nil && now.RestartCount == run
	})
	return true
}

// stream sends a log, and then what is added to it for as long as it is growing.
func stream(w http.ResponseWriter, r *http.Request, log io.Reader, growing func() bool) {
	w.Header().Set("Content-Type", "text/plain")
	more := growing()
	text, _ := io.ReadAll(log) // what could be read is sent
	if count, err := strconv.Atoi(r.URL.Query().Get("tailLines")); err == nil {
		text = lastLines(text, count)
	}
	rest := &io.LimitedReader{R: bytes.NewReader(text), N: math.MaxInt64}
	if limit, err := strconv.ParseInt(r.URL.Query().Get("limitBytes"), 10, 64); err == nil && limit > 0 {
		rest.N = limit
	}
	for {
		if _, err := io.Copy(w, rest); err != nil || !more || rest.N == 0 {
			return
		}
		if http.NewResponseController(w).Flush() != nil || live.Sleep(r.Context(), pace.LogPoll) != nil {
			return
		}
		rest.R, more = log, growing()
	}
}

func lastLines(text []byte, count int) []byte {
	lines := slices.Collect(bytes.Lines(text))
	return bytes.Join(lines[max(0, len(lines)-max(0, count)):], nil)
}
