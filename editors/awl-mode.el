;;; awl-mode.el --- Major mode for Steward's AWL workflows  -*- lexical-binding: t; -*-

;; Version: 0.1.0
;; Package-Requires: ((emacs "27.1"))
;; Keywords: languages

;;; Commentary:

;; Highlights, indents and completes .awl files, and hands them to the
;; steward command to be checked, run or drawn.  To use it:
;;
;;   (add-to-list 'load-path "/path/to/steward/editors")
;;   (require 'awl-mode)

;;; Code:

(require 'compile)

(defgroup awl nil
  "Editing AWL workflows."
  :group 'languages)

(defcustom awl-indent-offset 2
  "Columns by which a block's body is indented."
  :type 'integer
  :safe #'integerp)

(defcustom awl-program "steward"
  "The command that checks, runs and draws workflows."
  :type 'string)

;;;; The language

(defconst awl--blocks '("@start" "@task" "@if" "@loop" "@while" "@goal")
  "The directives that @end closes.")

(defconst awl--directives
  (append awl--blocks '("@else" "@end" "@set" "@return" "@wait" "@notify"
                        "@fail" "@continue" "@break")))

(defconst awl--hints '("@no-kg" "@no-history" "@continue-on-failure"))

(defconst awl--labels '("Goal:" "Context:" "Constraints:" "Success:" "Expose:"))

(defconst awl--options
  '(("@start" "max_steps=")
    ("@task" "max_tool_calls=" "max_time=" "model=" "effort=")
    ("@loop" "limit=" "collect=" "parallel=")
    ("@while" "max_iterations=")
    ("@goal" "max_actions="))
  "The options of each directive.")

(defconst awl--option-values
  '(("model" "low" "medium" "high" "default")
    ("effort" "low" "medium" "high" "xhigh" "max" "no")))

(defconst awl--built-ins
  '("date" "time" "datetime" "utc_date" "utc_time" "utc_datetime" "timezone"
    "config_dir" "reports_dir" "logs_dir" "tmpdir"))

(defconst awl--conditions '("@if" "@while" "@return")
  "The directives that take an expression.")

(defconst awl--name "[[:alnum:]_]+")

(defconst awl--string "[\"“”][^\"“”\n]*[\"“”]\\|['‘’][^'‘’\n]*['‘’]")

(defconst awl--command "`[^`\n]*`")

(defun awl--line-of (words)
  "Return a regexp for a line that starts with one of WORDS, as group 1."
  (concat "^[ \t]*" (regexp-opt words t) "\\(?:[ \t]\\|$\\)"))

(defun awl--directive ()
  "Return the directive that starts the current line, or nil."
  (save-excursion
    (save-match-data
      (back-to-indentation)
      (and (looking-at "@[[:alpha:]-]+") (match-string-no-properties 0)))))

(defun awl--label ()
  "Return the label that starts the current line, or nil."
  (save-excursion
    (back-to-indentation)
    (let ((case-fold-search nil))
      (and (looking-at (regexp-opt awl--labels)) (match-string-no-properties 0)))))

(defun awl--in-comment-p (position)
  "Say whether POSITION is inside a comment."
  (save-excursion (save-match-data (nth 4 (syntax-ppss position)))))

;;;; Comments

(defconst awl--quotation
  (concat "\\(?:^\\|[^[:alnum:]_]\\)\\(?2:[\"“”].*?[\"“”]\\|['‘’].*?['‘’]\\)"
          "\\(?:$\\|[^[:alnum:]_]\\)")
  "Quoted prose, as group 2.  A quote inside a word is an apostrophe.")

(defun awl--comment-start ()
  "Return where the current line's comment starts, or nil."
  (save-excursion
    (back-to-indentation)
    (if (and (eq (char-after) ?#)
             (not (and (looking-at-p "#[0-9$]") (awl--after-field-p))))
        (point)
      (let ((token (concat "[ \t]\\(#\\)\\(?:$\\|[^0-9$]\\)\\|\\(?2:" awl--command "\\)\\|"
                           (if (member (awl--directive) awl--conditions)
                               (concat "\\(?2:" awl--string "\\)")
                             awl--quotation)))
            (limit (line-end-position))
            start)
        (while (and (not start) (re-search-forward token limit t))
          (setq start (match-beginning 1))
          (goto-char (or start (match-end 2))))
        start))))

(defun awl--propertize (start end)
  "Mark each # between START and END that starts a comment."
  (goto-char start)
  (while (< (point) end)
    (let ((hash (awl--comment-start)))
      (when hash
        (put-text-property hash (1+ hash) 'syntax-table (string-to-syntax "<"))))
    (forward-line)))

(defvar awl-mode-syntax-table
  (let ((table (make-syntax-table)))
    (dolist (char (string-to-list "#\"'`\\$=<>"))
      (modify-syntax-entry char "." table))
    (modify-syntax-entry ?@ "_" table)
    (modify-syntax-entry ?\n ">" table)
    table)
  "Syntax table for `awl-mode'.")

;;;; Highlighting

(defun awl--outside-comments (regexp)
  "Return a font-lock matcher for REGEXP that skips comments."
  (lambda (limit)
    (let (found)
      (while (and (setq found (re-search-forward regexp limit t))
                  (awl--in-comment-p (match-beginning 0))))
      found)))

(defun awl--after (directives regexp face)
  "Return a font-lock rule to give REGEXP the FACE on lines of DIRECTIVES."
  `(,(awl--line-of directives) (,regexp (goto-char (match-end 1)) nil (0 ',face))))

(defvar awl-font-lock-keywords
  `((,(awl--line-of awl--directives) 1 'font-lock-keyword-face)
    (,(concat "^[ \t]*" (regexp-opt awl--labels t)) 1 'font-lock-type-face)
    ("^[ \t]*@\\(?:task\\|goal\\)[ \t]+\\([^ \t\n]+\\)" 1 'font-lock-function-name-face)
    (,(concat "^[ \t]*@set[ \t]+\\(" awl--name "\\)") 1 'font-lock-variable-name-face)
    ("^[ \t]*Expose:" (,awl--name nil nil (0 'font-lock-variable-name-face)))
    (,(concat "^[ \t]*@loop[ \t]+" awl--name "[ \t]+\\(as\\)[ \t]+\\(" awl--name "\\)")
     (1 'font-lock-keyword-face) (2 'font-lock-variable-name-face))
    ,(awl--after '("@task") (regexp-opt awl--hints 'symbols) 'font-lock-preprocessor-face)
    ,(awl--after awl--conditions awl--string 'font-lock-string-face)
    ,(awl--after awl--conditions (regexp-opt '("not" "and" "or" "len") 'symbols) 'font-lock-keyword-face)
    ,(awl--after awl--conditions (regexp-opt '("true" "false" "null") 'symbols) 'font-lock-constant-face)
    ,@(mapcar (lambda (entry)
                (awl--after (list (car entry)) (concat "\\_<" (regexp-opt (cdr entry))) 'font-lock-builtin-face))
              awl--options)
    (,(awl--outside-comments awl--command) 0 'font-lock-string-face t)
    (,(awl--outside-comments "\\${[^}\n]*}") 0 'font-lock-variable-name-face t))
  "What `awl-mode' highlights.")

;;;; Indentation

(defun awl--previous-line ()
  "Move to the previous line that is neither blank nor a comment.
Return nil if there is none."
  (let (found)
    (beginning-of-line)
    (while (and (not found) (not (bobp)))
      (forward-line -1)
      (setq found (not (looking-at-p "[ \t]*\\(?:#\\|$\\)"))))
    found))

(defun awl--block-indentation ()
  "Return the indentation of the block around this line, or nil outside any."
  (save-excursion
    (let ((depth 1))
      (while (and (> depth 0) (awl--previous-line))
        (let ((directive (awl--directive)))
          (cond ((equal directive "@end") (setq depth (1+ depth)))
                ((member directive awl--blocks) (setq depth (1- depth))))))
      (and (= depth 0) (current-indentation)))))

(defun awl--after-field-p ()
  "Say whether the lines above leave a field's text open."
  (save-excursion
    (while (and (awl--previous-line) (not (awl--directive)) (not (awl--label))))
    (not (member (awl--label) '(nil "Expose:")))))

(defun awl--continues-field-p ()
  "Say whether the current line is a further line of a field's text."
  (save-excursion
    (back-to-indentation)
    (and (not (looking-at-p "@\\|#[^0-9$]\\|$")) (not (awl--label)) (awl--after-field-p))))

(defun awl-indent-line ()
  "Indent the current line by the block that holds it."
  (interactive)
  (let* ((block (awl--block-indentation))
         (column (cond ((not block) 0)
                       ((member (awl--directive) '("@end" "@else")) block)
                       ((awl--continues-field-p) (+ block (* 2 awl-indent-offset)))
                       (t (+ block awl-indent-offset)))))
    (if (<= (current-column) (current-indentation))
        (indent-line-to column)
      (save-excursion (indent-line-to column)))))

;;;; Completion

(defun awl--variables ()
  "Return the built-in variables, and those that the buffer defines."
  (let ((definition (concat "^[ \t]*\\(?:Expose:\\(?1:[^#\n]*\\)"
                            "\\|@set[ \t]+\\(?1:" awl--name "\\)"
                            "\\|@loop.*?[ \t]as[ \t]+\\(?1:" awl--name "\\)"
                            "\\(?:.*collect=\\(?2:" awl--name "\\)\\)?\\)"))
        (names (copy-sequence awl--built-ins)))
    (save-excursion
      (goto-char (point-min))
      (while (re-search-forward definition nil t)
        (let ((found (concat (match-string-no-properties 1) " " (match-string-no-properties 2))))
          (setq names (nconc (split-string found "[ \t,]+" t) names)))))
    (delete-dups names)))

(defun awl--candidates (before directive)
  "Return what may follow the text BEFORE on a line of DIRECTIVE."
  (let ((options (cdr (assoc directive awl--options))))
    (cond ((string-match-p "\\`[ \t]*\\'" before) (append awl--directives awl--labels))
          ((string-match-p "\\${[ \t]*\\(?:len(\\)?\\'" before) (awl--variables))
          ((and options (string-match "\\(model\\|effort\\)=\\'" before))
           (cdr (assoc (match-string 1 before) awl--option-values)))
          ((equal directive "@task") (append awl--hints options))
          ((member directive (cons "@loop" awl--conditions)) (append (awl--variables) options))
          (t options))))

(defun awl-completion-at-point ()
  "Complete a directive, label, hint, option or variable."
  (unless (awl--in-comment-p (point))
    (let* ((start (save-excursion (skip-chars-backward "[:alnum:]_@-") (point)))
           (before (buffer-substring-no-properties (line-beginning-position) start))
           (candidates (awl--candidates before (awl--directive))))
      (and candidates (list start (point) candidates :exclusive 'no)))))

;;;; Commands

(defvar awl--arguments-history nil)

(define-compilation-mode awl-compilation-mode "Steward"
  "Shows what steward says of a workflow, with links to its lines."
  ;; Other tools' patterns would find errors in what a task has written.
  (setq-local compilation-error-regexp-alist
              '(("^\\(?:[[:alpha:]]+: \\)*\\([^:\n]+\\.awl\\):\\([0-9]+\\): \\(?:\\(warning\\)\\|\\(info\\)\\)?"
                 1 2 nil (3 . 4)))))

(defun awl--compile (command &optional arguments)
  "Save the buffer, give its file to COMMAND, and return the output's buffer.
ARGUMENTS follow the file's name, and are read by the shell."
  (unless buffer-file-name
    (user-error "Save this workflow to a file first"))
  (save-buffer)
  ;; A compilation buffer takes no input, so an approval must go to the inbox
  ;; and not to a prompt that nobody can answer.
  (let ((process-connection-type nil))
    (compilation-start (format "%s %s %s %s" (shell-quote-argument awl-program) command
                               (shell-quote-argument (file-relative-name buffer-file-name))
                               (or arguments ""))
                       #'awl-compilation-mode)))

(defun awl-check ()
  "List this workflow's problems and inputs, without running it."
  (interactive)
  (awl--compile "awl check"))

(defun awl-run (arguments)
  "Run this workflow in its folder, with ARGUMENTS such as \"days=7\"."
  (interactive (list (read-string "Variables (name=value ...): "
                                  (car awl--arguments-history) '(awl--arguments-history . 1))))
  (awl--compile "run --verbose" arguments))

(defun awl-draw ()
  "Draw this workflow's flowchart, and show it in the browser."
  (interactive)
  (let* ((page (make-temp-file "awl-" nil ".html"))
         (output (awl--compile "awl viz" (concat "--output " (shell-quote-argument page)))))
    (with-current-buffer output
      (add-hook 'compilation-finish-functions
                (lambda (_buffer how)
                  (when (string-prefix-p "finished" how)
                    (browse-url-of-file page)))
                nil t))
    output))

;;;; The mode

(defvar awl-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "C-c C-c") #'awl-check)
    (define-key map (kbd "C-c C-r") #'awl-run)
    (define-key map (kbd "C-c C-v") #'awl-draw)
    map)
  "Keymap for `awl-mode'.")

;;;###autoload
(define-derived-mode awl-mode prog-mode "AWL"
  "Major mode for AWL workflows.

\\{awl-mode-map}"
  (setq-local comment-start "# ")
  (setq-local comment-start-skip "#+[ \t]*")
  (setq-local comment-use-syntax t)
  (setq-local syntax-propertize-function #'awl--propertize)
  (setq-local font-lock-defaults '(awl-font-lock-keywords))
  (setq-local indent-line-function #'awl-indent-line)
  (setq-local indent-tabs-mode nil)
  (setq-local imenu-generic-expression
              '((nil "^[ \t]*@task[ \t]+\\([^ \t\n]+\\)" 1)
                ("Goals" "^[ \t]*@goal[ \t]+\\([^ \t\n]+\\)" 1)))
  (add-hook 'completion-at-point-functions #'awl-completion-at-point nil t))

;;;###autoload
(add-to-list 'auto-mode-alist '("\\.awl\\'" . awl-mode))

(provide 'awl-mode)

;;; awl-mode.el ends here
