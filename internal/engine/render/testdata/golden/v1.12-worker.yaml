version: v1alpha1
debug: false
persist: true
machine:
    type: worker
    token: 6ejw63.vnzxyoxpceh0iaof
    ca:
        crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJQekNCOHFBREFnRUNBaEVBbG53TkZyVEZ6M0ZCaEVBTXlPN0dHekFGQmdNclpYQXdFREVPTUF3R0ExVUUKQ2hNRmRHRnNiM013SGhjTk1qWXhNakkxTURVeU5qUXlXaGNOTXpZeE1qSXlNRFV5TmpReVdqQVFNUTR3REFZRApWUVFLRXdWMFlXeHZjekFxTUFVR0F5dGxjQU1oQUc3VGNMT1duNDUxYm1jcDB4bkFEUWs2aG94ZWRIRTM0UWkzCmhtMnRFTm9sbzJFd1h6QU9CZ05WSFE4QkFmOEVCQU1DQW9Rd0hRWURWUjBsQkJZd0ZBWUlLd1lCQlFVSEF3RUcKQ0NzR0FRVUZCd01DTUE4R0ExVWRFd0VCL3dRRk1BTUJBZjh3SFFZRFZSME9CQllFRkNtTHEyWFU5RDA2aFhXWQp1NDEvcUNSekhib0lNQVVHQXl0bGNBTkJBTnhnT0ZoZm9qblFPUEhzOVRPbVE2WGRIR2lIcFdTaHBxU2l3QnBXClRBa3JyRXNZOWlnRUdtRCtvRFJ4R3FEbDJsU2VReUtTY1d5L3NJYjRUS3dwS3dFPQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
        key: ""
    certSANs:
        - talos.example.com
    kubelet:
        image: ghcr.io/siderolabs/kubelet:v1.34.3
        defaultRuntimeSeccompProfileEnabled: true
        disableManifestsDirectory: true
    network: {}
    install:
        diskSelector:
            size: '>= 100GB'
            type: nvme
        image: factory.talos.dev/metal-installer/c9078f9419961640c712a8bf2bb9174933dfcf1da383fd8ea2b7dc21493f8bac:v1.12.6
        wipe: false
        grubUseUKICmdline: true
    sysctls:
        net.ipv4.conf.all.rp_filter: "0"
        net.ipv4.conf.default.rp_filter: "0"
    features:
        diskQuotaSupport: true
        kubePrism:
            enabled: true
            port: 7445
        hostDNS:
            enabled: true
            forwardKubeDNSToHost: true
    nodeLabels:
        example.com/site: one
    nodeAnnotations:
        example.com/owner: storage team
    nodeTaints:
        dedicated: storage:NoSchedule
cluster:
    id: uD8rxGi0r_FqyoCY-Rpyq_EMiueS3volR18l1EFJ0j0=
    secret: 8NRrlf4K/Em0Vb+RzBKW/c4akLNH2cl46AYOKqnWOYc=
    controlPlane:
        endpoint: https://192.0.2.10:6443
    clusterName: golden
    network:
        cni:
            name: none
        dnsDomain: golden.local
        podSubnets:
            - 10.32.0.0/16
            - fd00:32::/56
        serviceSubnets:
            - 10.33.0.0/16
            - fd00:33::/112
    token: m5x0k7.0cli09cqpjsf4ro5
    ca:
        crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJpVENDQVRDZ0F3SUJBZ0lSQU5xd04rbCsyM2RmRFJWQjJINWxqSU13Q2dZSUtvWkl6ajBFQXdJd0ZURVQKTUJFR0ExVUVDaE1LYTNWaVpYSnVaWFJsY3pBZUZ3MHlOakV5TWpVd05USTJOREphRncwek5qRXlNakl3TlRJMgpOREphTUJVeEV6QVJCZ05WQkFvVENtdDFZbVZ5Ym1WMFpYTXdXVEFUQmdjcWhrak9QUUlCQmdncWhrak9QUU1CCkJ3TkNBQVF4cFNwamEvNWN3NGtTL0owUEZMRkk0YTBrd2pNeWo4QUF4eG5IQUROMUg0YjdwcWtTRlNIck5rWGMKYnBCVE0wYnZMRFNvSFc1K01DanNxbDI4dmhVT28yRXdYekFPQmdOVkhROEJBZjhFQkFNQ0FvUXdIUVlEVlIwbApCQll3RkFZSUt3WUJCUVVIQXdFR0NDc0dBUVVGQndNQ01BOEdBMVVkRXdFQi93UUZNQU1CQWY4d0hRWURWUjBPCkJCWUVGRXVNSkRiVGsyUHVWeWJzaml2bUlGMlpYdm1ETUFvR0NDcUdTTTQ5QkFNQ0EwY0FNRVFDSUFjOTMwVE0KQ0lpMmlqRzhwdHIyZGF4bGk2YWs0eHg0MTl1MmtaMnR5WjgvQWlCSm05M29UL3l3M1lTYVRmbmFYNitlU2tkQgpnV2FNekE0YVoyNHZIQ0FPVUE9PQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
        key: ""
    discovery:
        enabled: true
        registries:
            kubernetes:
                disabled: true
            service: {}
---
apiVersion: v1alpha1
kind: HostnameConfig
auto: "off"
hostname: worker
---
apiVersion: v1alpha1
kind: ResolverConfig
nameservers:
    - address: 192.0.2.53
---
apiVersion: v1alpha1
kind: LinkConfig
name: eth0
addresses:
    - address: 2001:db8::21/64
routes:
    - gateway: 2001:db8::1
---
apiVersion: v1alpha1
kind: DHCPv4Config
name: eth0
