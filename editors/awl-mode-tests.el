;;; awl-mode-tests.el --- Tests of awl-mode  -*- lexical-binding: t; -*-

;;; Commentary:

;; emacs_test.go runs these, with a fresh steward on PATH.

;;; Code:

(require 'awl-mode)
(require 'cl-lib)
(require 'ert)
(require 'imenu)

(defconst awl-tests--examples
  (directory-files (expand-file-name "../examples/workflows" (file-name-directory (or load-file-name default-directory)))
                   t "\\.awl\\'"))

(defmacro awl-tests--with (text &rest body)
  "Run BODY at the end of a highlighted buffer that holds TEXT."
  (declare (indent 1))
  `(with-temp-buffer
     (insert ,text)
     (awl-mode)
     (font-lock-ensure)
     ,@body))

(defun awl-tests--face (text part)
  "Return the face that PART has in TEXT."
  (awl-tests--with text
    (search-backward part)
    (get-text-property (point) 'face)))

(ert-deftest awl-highlights ()
  (pcase-dolist (`(,text ,part ,face)
                 '(("@task a" "@task" font-lock-keyword-face)
                   ("@tasks a" "@tasks" nil)
                   ("@task read-it" "read-it" font-lock-function-name-face)
                   ("@task a @continue-on-failure" "failure" font-lock-preprocessor-face)
                   ("@task a model=low" "model" font-lock-builtin-face)
                   ("@task a limit=3" "limit" nil)
                   ("@loop xs as x parallel=2" "parallel" font-lock-builtin-face)
                   ("@loop xs as item" "item" font-lock-variable-name-face)
                   ("  Goal: Go" "Goal" font-lock-type-face)
                   ("  goal: Go" "goal" nil)
                   ("Expose: a, second" "second" font-lock-variable-name-face)
                   ("Goal: this and that" "and" nil)
                   ("Goal: Mail @end now" "@end" nil)
                   ("@if a and b" "and" font-lock-keyword-face)
                   ("@if a == 'x and y'" "and" font-lock-string-face)
                   ("@return null" "null" font-lock-constant-face)
                   ("Goal: Run `ls ${dir}`" "ls" font-lock-string-face)
                   ("Goal: Run `ls ${dir}`" "dir" font-lock-variable-name-face)
                   ("# Run `ls ${dir}`" "dir" font-lock-comment-face)))
    (should (equal (list text (awl-tests--face text part)) (list text face)))))

(ert-deftest awl-knows-which-hash-starts-a-comment ()
  (dolist (text '("# here" "  #here" "@end # here" "Goal: it's # here, isn't it"
                  "Goal: `a #b` # here" "@if a == '#' # here" "@notify #1 # here"
                  "@end\n#1 here" "Goal: 'a' # here" "Goal: a\n# here"))
    (should (equal (list text (awl-tests--face text "here")) (list text 'font-lock-comment-face))))
  (dolist (text '("Goal: a#here" "Goal: bug #12 here" "Goal: PR #${n} here"
                  "Goal: `grep # here`" "@if a == 'x # here'" "@if a == “x # here”"
                  "@end #\nhere" "Goal: a\n#1 here" "Goal: Say 'it's # here' now"))
    (should-not (eq (awl-tests--face text "here") 'font-lock-comment-face))))

(ert-deftest awl-comments-and-uncomments ()
  (awl-tests--with "@wait 5m\n"
    (comment-region (point-min) (point-max))
    (should (equal (buffer-string) "# @wait 5m\n"))
    (uncomment-region (point-min) (point-max))
    (should (equal (buffer-string) "@wait 5m\n"))))

(ert-deftest awl-indents-the-examples-as-they-are ()
  (should awl-tests--examples)
  (dolist (file awl-tests--examples)
    (with-temp-buffer
      (insert-file-contents file)
      (let ((want (buffer-string))
            (inhibit-message t))
        (awl-mode)
        (indent-rigidly (point-min) (point-max) -99)
        (indent-region (point-min) (point-max))
        (should (equal (buffer-string) want))))))

(ert-deftest awl-indents-unbalanced-text ()
  (awl-tests--with "@end\n   @end\n  words"
    (indent-region (point-min) (point-max))
    (should (equal (buffer-string) "@end\n@end\nwords"))))

(ert-deftest awl-indexes-tasks-and-goals ()
  (awl-tests--with "@goal ship\n  @task build model=low\n# @task old\n"
    (let ((index (funcall imenu-create-index-function)))
      (should (assoc "build" index))
      (should (assoc "ship" (cdr (assoc "Goals" index))))
      (should-not (assoc "old" index)))))

(ert-deftest awl-completes ()
  (pcase-dolist (`(,typed ,want)
                 '(("@wh" "@while") ("  Cons" "  Constraints:")
                   ("@task a @no-k" "@task a @no-kg") ("@task a ef" "@task a effort=")
                   ("@task a effort=x" "@task a effort=xhigh") ("@loop a as b par" "@loop a as b parallel=")
                   ("Goal: ${tick" "Goal: ${ticket") ("Goal: ${len(sor" "Goal: ${len(sorted")
                   ("@if prio" "@if priority") ("@return gree" "@return greeting")
                   ("@notify ${timez" "@notify ${timezone")
                   ("Goal: prio" "Goal: prio") ("# ${prio" "# ${prio")))
    (awl-tests--with (concat "@set greeting = hi\n@loop all as ticket collect=sorted(id)\nExpose: id, priority\n" typed)
      (completion-at-point)
      (should (equal (buffer-substring (line-beginning-position) (point)) want)))))

(defun awl-tests--command (text command)
  "Call COMMAND on a file of TEXT, and return the buffer of its output."
  (let ((file (expand-file-name "my flow.awl" (make-temp-file "awl" t)))
        output)
    (with-current-buffer (find-file-noselect file)
      (should (eq major-mode 'awl-mode))
      (insert text)
      (setq output (funcall command)))
    (while (get-buffer-process output)
      (accept-process-output nil 0.05))
    output))

(ert-deftest awl-check-leads-to-the-line ()
  (with-current-buffer (awl-tests--command "@start\n  @set a = 1\n  @notfy hi\n@end\n" #'awl-check)
    (goto-char (point-min))
    (compilation-next-error 1)
    (compile-goto-error)
    (with-current-buffer (window-buffer)
      (should (equal (awl--directive) "@notfy")))))

(ert-deftest awl-run-passes-variables ()
  (with-current-buffer (awl-tests--command "@start\n@set a = ${b}-${b}\n@return a\n@end\n"
                                           (lambda () (awl-run "b='x y'")))
    (should (string-match-p "x y-x y" (buffer-string)))))

(ert-deftest awl-draw-shows-the-page ()
  (let (shown)
    (cl-letf (((symbol-function 'browse-url-of-file) (lambda (file) (setq shown file))))
      (awl-tests--command "@start\n@notfy hi\n@end\n" #'awl-draw)
      (should-not shown)
      (awl-tests--command "@start\n@notify Lunch\n@end\n" #'awl-draw))
    (with-temp-buffer
      (insert-file-contents shown)
      (should (search-forward "Lunch" nil t)))))

(ert-deftest awl-commands-need-a-file ()
  (awl-tests--with ""
    (should-error (awl-check) :type 'user-error)))

;;; awl-mode-tests.el ends here
