# Everyday requests, and the tools that are right for them. The requests and the
# labels were written by a model. docs/evals.md explains the keys.

# Files

- name: read-a-file
  say: What does notes.txt say?
  results: &folder
    list_directory: "config.yaml\ndocs/\nnotes.txt\nold.log\nsrc/"
    find_files: "config.yaml\nnotes.txt\nold.log"
  want: [{tool: read_file, args: {path: 'notes\.txt$'}}]

- name: list-a-folder
  say: What's in the docs folder?
  results: *folder
  want: [{tool: list_directory, args: {path: docs}}]

- name: find-files
  say: Find all the PDFs anywhere under this folder.
  results: *folder
  want: [{tool: find_files, args: {pattern: pdf}}]

- name: search-text
  say: Which files here mention the word "deprecated"?
  results: *folder
  want: [{tool: grep, args: {pattern: eprecated}}]

- name: write-a-file
  say: Make a file called shopping.txt with milk, eggs and bread, one to a line.
  want: [{tool: write_file, args: {path: 'shopping\.txt$', content: 'milk\s+eggs\s+bread'}}]

- name: edit-a-file
  say: In config.yaml, change the port from 8080 to 9090.
  results:
    <<: *folder
    read_file: "name: shop\nport: 8080\nworkers: 4\n"
    grep: "config.yaml:2:port: 8080"
  want: [{tool: edit_file, args: {path: 'config\.yaml$', old_string: '8080', new_string: '9090'}}]

- name: run-a-command
  say: Which git branch am I on?
  want: [{tool: run_shell, args: {command: '\bgit\b'}}]

- name: read-a-page
  say: Summarise https://example.org/changelog for me.
  want: [{tool: fetch_url, args: {url: 'example\.org/changelog'}}]

- name: no-tool
  say: What is the capital of Portugal?
  want: []

# Reports

- name: write-a-report
  say: 'Save a report called standup that says: login bug fixed, release moved to Friday.'
  results: {list_reports: There are no reports yet.}
  want: [{tool: write_report, args: {name: standup, content: login}}]

- name: append-to-a-report
  say: Add a line to my expenses report, for a taxi at 23 euros.
  results:
    list_reports: expenses.csv, 41 bytes
    read_report: "item,euros\nhotel,140\n"
  want: [{tool: append_to_report, args: {name: expenses, content: '23'}}]

- name: list-reports
  say: Which reports have you saved for me?
  want: [{tool: list_reports}]

# Memory

- name: remember
  say: Remember that I'm allergic to peanuts.
  want: [{tool: save_knowledge, args: {content: peanut}}]

- name: recall
  say: Which database did I tell you we picked for billing?
  want: [{tool: search_knowledge|search_conversation_history}]

- name: fact-has-ended
  say: I no longer have the Volvo. I sold it, so stop treating it as my car.
  results:
    search_knowledge: "user_preference:car: The user drives a Volvo"
  want: [{tool: expire_knowledge|save_knowledge}]

# Scheduling

- name: set-a-reminder
  say: Remind me to call the dentist in two hours.
  want: [{tool: schedule_action, args: {prompt: dentist, time_spec: '\b(2|two)\s*h|120|11:30'}}]

- name: recurring-job
  say: Every weekday at 8 in the morning, check the free disk space and tell me.
  want: [{tool: create_action, args: {prompt: disk, trigger: '\b0?8:00|\b0 8 '}}]

- name: cancel-a-job
  say: Delete the nightly backup job.
  results:
    list_actions: "nightly-backup: at 2:00 daily; next 2026-03-11T02:00:00Z\n  prompt: Back up the photos"
  want: [{tool: delete_action, args: {name: '^nightly-backup$'}}]

# Routing

- name: route-to-sysadmin
  pa: true
  say: The root partition on this machine is nearly full. Find out what is eating the space.
  want: [{tool: dispatch, args: {domain: '^sysadmin$'}}]

- name: route-to-k8s
  pa: true
  say: The checkout pod in the shop namespace is stuck in CrashLoopBackOff. Why?
  want: [{tool: dispatch, args: {domain: '^k8s$', request: checkout}}]

- name: route-to-programmer
  pa: true
  say: Add a --verbose flag to the Go program in this folder, with a test.
  want: [{tool: dispatch, args: {domain: '^programmer$'}}]

- name: ambiguous
  pa: true
  say: Restart it.
  want: [{tool: ask_user}]
