# Health checks for Argo CD. docs/guides/gitops.md says how to install them.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.useOpenLibs.networking.k8s.io_Ingress: "true"
  resource.customizations.useOpenLibs.Service: "true"
  resource.customizations.useOpenLibs.elbv2.k8s.aws_TargetGroupBinding: "true"
  resource.customizations.health.networking.k8s.io_Ingress: &check |
    local annotations = obj.metadata.annotations or {}
    local status = obj.status or {}

    local function contains(text, part)
      return string.find(text, part, 1, true) ~= nil
    end

    -- The Ready condition, and the list of the fields that it is about.
    local function read_report()
      if obj.kind == "Ingress" then
        local text = annotations["aws-lbc/status"] or ""
        local message = string.match(text, '"message":"(.*)"}$') or ""
        local ready = {
          reason = string.match(text, '"reason":"(%w+)"'),
          observedGeneration = tonumber(string.match(text, '"observedGeneration":(%d+)') or ""),
          message = (string.gsub(message, '\\(["\\])', "%1")),
        }
        return ready, annotations["aws-lbc/observed"]
      end
      local ready, observed = {}, nil
      for _, condition in ipairs(status.conditions or {}) do
        if condition.type == "Ready" then ready = condition end
        if condition.type == "aws-lbc/Observed" then observed = condition.message end
      end
      return ready, observed
    end

    local function is_read_by_the_controller(key)
      local written = {
        ["aws-lbc/status"] = true, ["aws-lbc/observed"] = true, ["aws-lbc/foreign-targets"] = true,
        ["aws-lbc/external-addresses"] = true, ["alb.ingress.kubernetes.io/dry-run-plan"] = true,
      }
      local prefixes = {"alb.ingress.kubernetes.io/", "service.beta.kubernetes.io/", "aws-lbc/", "kubernetes.io/ingress.class"}
      for _, prefix in ipairs(prefixes) do
        if string.sub(key, 1, #prefix) == prefix then return not written[key] end
      end
      return false
    end

    local function present_fields()
      local fields = {"uid=" .. obj.metadata.uid}
      for key, value in pairs(annotations) do
        if is_read_by_the_controller(key) then table.insert(fields, key .. "=" .. (string.gsub(value, "\n", " "))) end
      end
      if obj.kind == "Service" then
        table.insert(fields, "type=" .. obj.spec.type)
        table.insert(fields, "externalTrafficPolicy=" .. (obj.spec.externalTrafficPolicy or "Cluster"))
        for _, port in ipairs(obj.spec.ports or {}) do
          table.insert(fields, "port=" .. port.port .. "/" .. port.protocol .. ":" .. port.targetPort)
        end
        for key, value in pairs(obj.spec.selector or {}) do table.insert(fields, "selector." .. key .. "=" .. value) end
        for _, range in ipairs(obj.spec.loadBalancerSourceRanges or {}) do table.insert(fields, "sourceRange=" .. range) end
      end
      return fields
    end

    local function is_current(ready, observed)
      if (ready.observedGeneration or 0) ~= (obj.metadata.generation or 0) then return false end
      if string.find(observed, "^version %x+, too large") then return true end
      local fields = present_fields()
      for _, field in ipairs(fields) do
        if not contains(observed, "| " .. field .. " |") then return false end
      end
      return contains(observed, ", fields: " .. #fields .. " |")
    end

    local function is_ours()
      for _, finalizer in ipairs(obj.metadata.finalizers or {}) do
        if contains(finalizer, "k8s.aws/") or contains(finalizer, "aws-lbc/") then return true end
      end
      return obj.kind == "TargetGroupBinding"
    end

    local ready, observed = read_report()
    if observed == nil and not is_ours() then
      -- What Argo CD itself says of any other Ingress or Service.
      local wants_address = obj.kind == "Ingress" or obj.spec.type == "LoadBalancer"
      local has_address = #((status.loadBalancer or {}).ingress or {}) > 0
      return {status = (has_address or not wants_address) and "Healthy" or "Progressing"}
    end
    if observed == nil or not is_current(ready, observed) then
      return {status = "Progressing", message = "The controller has yet to report on this version of the manifest"}
    end
    local health = {
      Serving = "Healthy", NotInUse = "Healthy", Paused = "Suspended",
      Held = "Degraded", NotApplied = "Degraded", MissingBackend = "Degraded", NoHealthyTargets = "Degraded",
    }
    return {status = health[ready.reason or ""] or "Progressing", message = ready.message}
  resource.customizations.health.Service: *check
  resource.customizations.health.elbv2.k8s.aws_TargetGroupBinding: *check
