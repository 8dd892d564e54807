# The user agrees before the agent reads or replaces a file of secrets.
version: 1
include: common.yaml

constants:
  secret_files: [
    .env, .env.*, .envrc, "*.env", "*.pem", "*.key", "*.p12", "*.pfx", id_rsa, id_ecdsa, id_ed25519,
    .ssh, .aws, .netrc, .npmrc, .pypirc, .pgpass, .git-credentials, .kube/config, .docker/config.json,
    .claude/.credentials.json, .codex/auth.json]
  not_secret: [
    "*.example", "*.sample", "*.template", "*.dist", example.env, sample.env, .env/*,
    "*.pub", .ssh/config, .ssh/known_hosts, .aws/config]

definitions:
  is_secret:
    params: [path]
    expr: >
      paths.matches(path.replace('*', ''), secret_files) && !paths.matches(path, not_secret)
      && !(paths.matches(path, '.env') && local_file(path).?is_folder.orValue(false))

gates:
  - name: keep_secrets
    description: The user agrees before a file of secrets is read or replaced.
    tools: [Bash, Shell, run_shell_command, Read, read_file, read_many_files, Grep, grep_search]
    let:
      named: >
        tool in shell_tools ? commands(args.command).map(c, c.reads).flatten()
          : [?args.?file_path, ?args.?path, ?args.?glob, ?args.?include_pattern, ?args.?include].flatten()
      secrets: named.filter(path, is_secret(path))
      replaced: >
        commands(args.command).map(c, c.deletes + (c.program in ['cp', 'mv'] ? c.writes : [])
          + c.redirects.map(it, it.operator == '>', it.path))
          .flatten().filter(path, is_secret(path) && local_file(path) != null)
    rules:
      - require: size(secrets) == 0
        otherwise: confirm
        message: This reads ${secrets[0]}, which may hold secrets.
      - when: tool in shell_tools
        require: size(replaced) == 0
        otherwise: confirm
        message: This replaces or deletes ${replaced[0]}, which may hold secrets that Git does not have.
