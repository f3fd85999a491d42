From Coq Require Import Bool List NArith QArith Qabs Qminmax Qreals Reals Lra.
From Coq Require String.
From Interval Require Xreal Interval Specific_bigint Specific_ops Float_full.
Import ListNotations String.StringSyntax.
Delimit Scope string_scope with string.

(** * Part 1. Definitions: read these, since the theorems are stated in them *)

Fixpoint zip {A B C} (f : A -> B -> C) (a : list A) (b : list B) : list C :=
  match a, b with x :: a, y :: b => f x y :: zip f a b | _, _ => [] end.
Definition all := forallb (fun b : bool => b).

Open Scope Q_scope.

Definition Qzero_bool (x : Q) := Z.eqb (Qnum x) 0.
Definition Qless_bool (x y : Q) := negb (Qle_bool y x).
Definition Qsum := fold_right (fun x y => Qred (x + y)) 0.

(** The law of one control. A parameter is a list of laws, one for each control. *)
Inductive law :=
| Finite (rewards probabilities : list Q)
| Gaussian (variance mean : Q)
| Poisson (mean : Q)
| Exponential (mean : Q).
Definition Bernoulli rewards mean := Finite rewards [Qred (1 - mean); mean].

Definition is_law p :=
  match p with
  | Finite r p => Nat.eqb (length r) (length p) && forallb (Qle_bool 0) p && Qeq_bool (Qsum p) 1
  | Gaussian v _ => Qless_bool 0 v
  | Poisson m => Qle_bool 0 m
  | Exponential m => Qless_bool 0 m
  end.
Definition well_formed (controls : N) (Theta : list (list law)) :=
  forallb (fun theta => N.eqb (N.of_nat (length theta)) controls && forallb is_law theta) Theta.

Definition mean p :=
  match p with Finite r p => Qsum (zip Qmult r p) | Gaussian _ m | Poisson m | Exponential m => m end.
Definition best_mean theta := match map mean theta with [] => 0 | m :: rest => fold_right Qmax m rest end.
Definition gaps theta := let max_mean := best_mean theta in map (fun p => Qred (max_mean - mean p)) theta.
Definition optimal theta := map Qzero_bool (gaps theta).

(** [Qeq_bool], without its multiplications when x and y are the same fraction. *)
Definition Qsame_bool (x y : Q) :=
  if Z.eqb (Qnum x) (Qnum y) && Pos.eqb (Qden x) (Qden y) then true else Qeq_bool x y.
Definition same_law p q :=
  match p, q with
  | Finite _ p, Finite _ q => all (zip Qsame_bool p q)
  | Gaussian _ m, Gaussian _ m' | Poisson m, Poisson m' | Exponential m, Exponential m' => Qsame_bool m m'
  | _, _ => false
  end.

(** B(theta): the same laws as theta on its optimal controls, and a higher best mean. *)
Definition B Theta theta :=
  let (O, max_mean) := (optimal theta, best_mean theta) in
  filter (fun other => if all (zip implb O (zip same_law theta other))
                       then Qless_bool max_mean (best_mean other) else false) Theta.

(** A divergence is infinite where q gives probability 0 to an event that has positive probability under p. *)
Definition is_finite p q :=
  match p, q with
  | Finite _ p, Finite _ q => all (zip (fun a b => implb (Qzero_bool b) (Qzero_bool a)) p q)
  | Poisson m, Poisson m' => implb (Qzero_bool m') (Qzero_bool m)
  | _, _ => true
  end.
Definition all_finite theta other := all (zip is_finite theta other).

(** Continuous classes. Each has one closest alternative for each control that can be raised to the best
    mean. Controls are indexed from 0. *)
Definition with_mean p m :=
  match p with
  | Finite r _ => Bernoulli r m
  | Gaussian v _ => Gaussian v m
  | Poisson _ => Poisson m
  | Exponential _ => Exponential m
  end.
Fixpoint set_mean_at (k : nat) max_mean theta :=
  match theta, k with
  | [], _ => []
  | p :: rest, O => with_mean p max_mean :: rest
  | p :: rest, S k => p :: set_mean_at k max_mean rest
  end.
Definition indices {A} (items : list A) := map N.of_nat (seq 0 (length items)).
Definition suboptimal {A} theta (items : list A) :=
  map snd (filter (fun pair => negb (fst pair)) (combine (optimal theta) items)).

Definition raise_each theta controls :=
  let max_mean := best_mean theta in map (fun k => set_mean_at (N.to_nat k) max_mean theta) controls.
Definition unstructured theta := raise_each theta (suboptimal theta (indices theta)).

Definition path (controls : N) := map (fun k => (N.pred (N.of_nat k), N.of_nat k)) (seq 1 (N.to_nat controls - 1)).
Definition neighbours (edges : list (N * N)) k :=
  flat_map (fun '(a, b) => if N.eqb a k then [b] else if N.eqb b k then [a] else []) edges.
Definition peaks edges theta :=
  let means := map mean theta in
  let mean_at k := nth (N.to_nat k) means 0 in
  filter (fun k => forallb (fun j => Qle_bool (mean_at j) (mean_at k)) (neighbours edges k)) (indices theta).
Definition is_unimodal edges theta := Nat.eqb (length (peaks edges theta)) 1.
Definition unimodal edges theta :=
  let adjacent := flat_map (neighbours edges) (peaks edges theta) in
  raise_each theta (filter (fun k => existsb (N.eqb k) adjacent) (indices theta)).

Definition is_lipschitz L positions theta :=
  let points := combine (map mean theta) positions in
  forallb (fun '(m, x) => forallb (fun '(m', x') => Qle_bool (m - m') (L * Qabs (x - x'))) points) points.
Definition lipschitz L positions theta :=
  let max_mean := best_mean theta in
  let points := combine (map mean theta) positions in
  let raise_to_limit x' p '(m, x) :=
    let limit := max_mean - L * Qabs (x - x') in if Qless_bool m limit then with_mean p (Qred limit) else p in
  map (fun x' => zip (raise_to_limit x') theta points) (suboptimal theta positions).

(** Finite horizon. Under [other], each optimal control of theta loses at least [min_gap] per round. So a
    scheme whose loss there is at most G plays them in at most the fraction [max_fraction] of n rounds. *)
Definition min_gap theta other :=
  match map snd (filter fst (combine (optimal theta) (gaps other))) with
  | [] => 0
  | d :: rest => fold_right Qmin d rest
  end.
Definition max_fraction n G theta other := Qred (G / (n * min_gap theta other)).
Definition gives_constraint n G theta other :=
  Qless_bool 0 (min_gap theta other) && Qless_bool (max_fraction n G theta other) 1 && all_finite theta other.

Open Scope R_scope.

Definition sum := fold_right Rplus 0.
Definition dot a b := sum (zip Rmult a b).

(** The Kullback-Leibler number I(p, q), used only where [is_finite p q]. A factor 0 gives 0 log 0 = 0. *)
Definition divergence p q : R :=
  if same_law p q then 0 else
  match p, q with
  | Finite _ p, Finite _ q => sum (zip (fun a b => Q2R a * ln (Q2R (a / b))) p q)
  | Gaussian v m, Gaussian _ m' => Q2R ((m - m') * (m - m') / (2 * v))
  | Poisson m, Poisson m' => Q2R m * ln (Q2R (m / m')) + Q2R (m' - m)
  | Exponential m, Exponential m' => Q2R (m / m' - 1) + ln (Q2R (m' / m))
  | _, _ => 0
  end.

(** An allocation is a non-negative real number for each control. *)
Definition allocation (theta : list law) c := length c = length theta /\ Forall (Rle 0) c.
Definition cost theta c := dot c (map Q2R (gaps theta)).
Definition information theta other c := dot c (zip divergence theta other).

(** The constant C is the least cost of a feasible allocation. *)
Definition feasible alternatives theta c :=
  allocation theta c /\
  forall other, In other alternatives -> all_finite theta other = true -> 1 <= information theta other c.

(** The data-processing inequalities on the expected uses of each control, in n rounds, within the budget G. *)
Definition optimal_uses theta uses := dot uses (map (fun o : bool => if o then 1 else 0) (optimal theta)).
Definition within_budget Theta n G theta uses :=
  allocation theta uses /\ sum uses = Q2R n /\
  forall other w, In other Theta -> gives_constraint n G theta other = true -> 1 <= w ->
    let q := Q2R (max_fraction n G theta other) in
    optimal_uses theta uses / Q2R n * ln w - ln (1 - q + q * w) <= information theta other uses.
