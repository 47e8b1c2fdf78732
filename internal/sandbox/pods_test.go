package sandbox_test

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/sandbox/kubelet"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// The pods run on the second of two control planes, and are watched through the first.
func TestPodsOnTalosHosts(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandboxtest.Options{Hosts: 2, Lemnosd: buildStandIn(t)})
	bootstrap(t, r.configure(t, 0, r.controlPlane(t, 0)))
	host := r.configure(t, 1, r.controlPlane(t, 1))
	api := r.kubernetes(t, r.admin(t, r.at(0)))
	start := func(name, policy string) testPod {
		spec, _ := servingSpec(t, "{nodeName: node-1, restartPolicy: "+policy+"}")
		return createPod(t, api, name, spec)
	}
	// With two voters, the power cut below takes the whole API away for a while.
	awaitRoster(t, host, map[string]bool{"node-0": true, "node-1": true})
	lasting, once := start("lasting", "Always"), start("once", "Never")
	pod := lasting.await(t, "Running ready")
	once.await(t, "Running ready")
	pid := r.PodPID(t, "default", lasting.name)

	t.Run("the kubernetes Service outlasts the node's own API server", func(t *testing.T) {
		eventually(t, func() error {
			server, err := api.CoreV1().Pods("kube-system").Get(bounded(t), "kube-apiserver-node-1", metav1.GetOptions{})
			return errors.Join(err, differs(kubelet.IsReady(server), true))
		})
		r.Fault(t, r.at(1), "missing-image", "kube-apiserver")
		eventually(t, func() error {
			for range 10 {
				if answer := ask(t, pod, "/api/version"); !strings.HasPrefix(answer, "200 OK") {
					return errors.New(answer)
				}
			}
			return nil
		})
	})

	t.Run("a process outlasts its kubelet", func(t *testing.T) {
		must(host.ServiceRestart(bounded(t), "kubelet"))(t)
		awaitService(t, host, "kubelet", "Running", true)
		wantEqual(t, r.PodPID(t, "default", lasting.name), pid)
	})

	t.Run("a power cut kills, and the restart policy decides", func(t *testing.T) {
		r.Fault(t, r.at(1), "power-off")
		wantEqual(t, isAlive(pid), false)
		r.Fault(t, r.at(1), "power-on")
		pod = lasting.await(t, "Running ready restarts=1 last=255")
		once.await(t, "Failed exit=255")
		wantText(t, ask(t, pod, "/api/version"), "200 OK")
		wantEqual(t, lasting.log(t, corev1.PodLogOptions{Previous: true}), "serving\n")
	})

	t.Run("a reboot shuts pods down for good", func(t *testing.T) {
		ok(t, host.Reboot(bounded(t)))
		wantEqual(t, lasting.await(t, "Succeeded exit=0 restarts=1 last=255").Status.Reason, "Terminated")
		start("successor", "Always").await(t, "Running ready")
		wantEqual(t, lasting.log(t, corev1.PodLogOptions{}), "serving\ngot SIGTERM\n")
	})
}
