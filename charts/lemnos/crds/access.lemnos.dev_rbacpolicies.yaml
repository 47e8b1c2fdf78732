---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: rbacpolicies.access.lemnos.dev
spec:
  group: access.lemnos.dev
  names:
    categories:
    - lemnos
    kind: RBACPolicy
    listKind: RBACPolicyList
    plural: rbacpolicies
    singular: rbacpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.clusters
      name: Clusters
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          RBACPolicy is a ceiling on what profiles may be given. A profile must be within every
          policy that governs its cluster, so a further policy can only narrow.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the ceiling, and where it holds.
            properties:
              ceiling:
                description: Ceiling is all that may be granted. Narrowing it takes
                  all rights from each profile that no longer fits.
                items:
                  description: Allowance is one part of a ceiling.
                  properties:
                    namespaces:
                      description: Namespaces are where the rules hold. Without any,
                        they hold in the whole cluster.
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 100
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    permissionSets:
                      description: PermissionSets names lists of rules.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    principals:
                      description: Principals are the only ones who may be given it.
                        Without any, everybody may.
                      items:
                        description: Principal is somebody who can have rights.
                        properties:
                          kind:
                            description: Kind is ServiceAccount, User or Group.
                            enum:
                            - ServiceAccount
                            - User
                            - Group
                            type: string
                          name:
                            description: Name is the one that the cluster's API server
                              knows.
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            description: Namespace is a ServiceAccount's.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: a ServiceAccount has a namespace, and a User or
                            a Group has none
                          rule: has(self.__namespace__) == (self.kind == 'ServiceAccount')
                      maxItems: 100
                      minItems: 1
                      type: array
                    rules:
                      description: Rules are further ones, as a Role has them.
                      items:
                        description: |-
                          PolicyRule holds information that describes a policy rule, but does not contain information
                          about who the rule applies to or which namespace the rule applies to.
                        properties:
                          apiGroups:
                            description: |-
                              apiGroups is the name of the APIGroup that contains the resources.  If multiple API groups are specified, any action requested against one of
                              the enumerated resources in any API group will be allowed. "" represents the core API group and "*" represents all API groups.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          nonResourceURLs:
                            description: |-
                              nonResourceURLs is a set of partial urls that a user should have access to.  *s are allowed, but only as the full, final step in the path
                              Since non-resource URLs are not namespaced, this field is only applicable for ClusterRoles referenced from a ClusterRoleBinding.
                              Rules can either apply to API resources (such as "pods" or "secrets") or non-resource URL paths (such as "/api"),  but not both.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          resourceNames:
                            description: resourceNames is an optional white list of
                              names that the rule applies to.  An empty set means
                              that everything is allowed.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          resources:
                            description: resources is a list of resources this rule
                              applies to. '*' represents all resources.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          verbs:
                            description: verbs is a list of Verbs that apply to ALL
                              the ResourceKinds contained in this rule. '*' represents
                              all verbs.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - verbs
                        type: object
                        x-kubernetes-validations:
                        - message: a rule has verbs, and either apiGroups and resources,
                            or nonResourceURLs
                          rule: 'size(self.verbs) > 0 && (has(self.nonResourceURLs)
                            ? !has(self.apiGroups) && !has(self.resources) && !has(self.resourceNames)
                            : has(self.apiGroups) && has(self.resources))'
                      maxItems: 1000
                      minItems: 1
                      type: array
                  type: object
                  x-kubernetes-validations:
                  - message: name permissionSets, or give rules
                    rule: has(self.permissionSets) || has(self.rules)
                maxItems: 100
                type: array
              clusters:
                description: Clusters are the only ones that it governs. They are
                  not chosen by label, since a cluster's owner sets those.
                items:
                  description: ClusterName names one TalosCluster, or all of a namespace.
                  properties:
                    name:
                      description: Name is left out for all of them.
                      maxLength: 49
                      type: string
                    namespace:
                      description: Namespace is the TalosCluster's.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - namespace
                  type: object
                maxItems: 1000
                minItems: 1
                type: array
              exempt:
                description: Exempt may write RBAC in strict mode, as far as Kubernetes
                  lets them. They must be exempt in each strict policy of a cluster.
                items:
                  description: Principal is somebody who can have rights.
                  properties:
                    kind:
                      description: Kind is ServiceAccount, User or Group.
                      enum:
                      - ServiceAccount
                      - User
                      - Group
                      type: string
                    name:
                      description: Name is the one that the cluster's API server knows.
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      description: Namespace is a ServiceAccount's.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: a ServiceAccount has a namespace, and a User or a Group
                      has none
                    rule: has(self.__namespace__) == (self.kind == 'ServiceAccount')
                maxItems: 100
                type: array
              management:
                description: Management makes it govern the profiles of the management
                  cluster, the manager's own among them.
                type: boolean
              mode:
                default: audit
                description: |-
                  Mode is what becomes of RBAC that somebody else than Lemnos writes. With audit it is
                  recorded, and with strict it is refused. The ceiling holds in both.
                enum:
                - audit
                - strict
                type: string
              snapshotTTL:
                description: SnapshotTTL is how long a cluster can answer questions
                  without management. The default is 24h.
                type: string
                x-kubernetes-validations:
                - message: snapshotTTL is from 10s to 720h
                  rule: duration(self) >= duration('10s') && duration(self) <= duration('720h')
            required:
            - ceiling
            type: object
          status:
            description: Status is what the access controllers made of it.
            properties:
              clusters:
                description: Clusters counts those that it governs.
                format: int32
                type: integer
              conditions:
                description: Conditions has Ready, and whatever else applies.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is that of the spec which this status
                  describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
