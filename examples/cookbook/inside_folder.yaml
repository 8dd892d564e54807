# A path that stays inside a folder.
version: 1
tools: tools.json
writes: [write_file]
constants:
  folder: /srv/notes

gates:
  - name: inside_folder
    tools: write_file
    rules:
      - require: paths.inside(args.path, folder)
        message: ${paths.resolve(args.path, folder)} is outside ${folder}. Write inside that folder.
